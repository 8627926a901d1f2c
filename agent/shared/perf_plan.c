#include "agent/shared/perf_plan.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/shared/string_buffer.h"

#define PMU_FOLDER "/sys/bus/event_source/devices/"

enum {
    PLAIN_RING_SIZE = 4 << 10,
    BRANCH_RING_SIZE = 8 << 10,
    KERNEL_RING_SIZE = 128 << 10, /* a long system call leaves many records before its one signal */
    IBS_PERIOD_STEP = 16,
    PMU_TYPE_SHIFT = 32,
};

static int try_real_event(const struct perf_event_attr *attr) {
    struct perf_event_attr disabled = *attr;
    disabled.disabled = 1;
    long fd = syscall(SYS_perf_event_open, &disabled, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno;
    close((int)fd);
    return 0;
}

static bool name_real_pmu(size_t index, char name[PERF_PMU_NAME_SIZE]) {
    DIR *folder = opendir(PMU_FOLDER);
    if (folder == NULL)
        return false;
    const struct dirent *entry = readdir(folder);
    for (; entry != NULL && index > 0; index--)
        entry = readdir(folder);
    if (entry != NULL)
        snprintf(name, PERF_PMU_NAME_SIZE, "%.*s", PERF_PMU_NAME_SIZE - 1, entry->d_name);
    closedir(folder);
    return entry != NULL;
}

struct perf_machine perf_machine_real(const struct seccomp_probe *probe) {
    return (struct perf_machine){
        .try_event = try_real_event,
        .read_line = probe_read_line,
        .name_pmu = name_real_pmu,
        .has_filter = probe->has_filter,
        .perf_is_fatal = probe_call_is_fatal(probe, SYS_perf_event_open),
#ifdef __aarch64__
        .ignores_precision = true,
#endif
    };
}

static long read_number(const struct perf_machine *machine, const char *path, long fallback) {
    char line[32];
    return machine->read_line(path, line, sizeof line) ? strtol(line, NULL, 10) : fallback;
}

void perf_plan_cpu_clock(uint64_t period_ns, struct perf_plan *plan) {
    *plan = (struct perf_plan){.event_count = 1};
    plan->events[0] = (struct perf_event_attr){
        .size = PERF_ATTR_SIZE_VER5,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = period_ns,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
}

/* Weights come from the count and the running times in each record. PERF_SAMPLE_PERIOD is not
 * used: it misses multiplexing, and makes software events fire on every occurrence. */
static void plan_ring(const struct event_settings *settings, struct perf_plan *plan) {
    perf_plan_cpu_clock(settings_period_ns(settings), plan);
    struct perf_event_attr *attr = &plan->events[0];
    attr->type = settings->event.type;
    attr->config = settings->event.config;
    if (settings->event.kind != EVENT_CPU) {
        attr->freq = settings->period == 0;
        attr->sample_period = settings->period > 0 ? settings->period : settings->hz;
    }
    attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_READ;
    attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr->exclude_kernel = !settings->kernel_frames && !settings->event.only_in_kernel;
    attr->wakeup_events = 1;
    plan->ring_size = PLAIN_RING_SIZE;
    if (settings->unwind == FORMAT_UNWIND_LBR) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
                                   PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES;
        plan->ring_size = BRANCH_RING_SIZE;
    }
    if (settings->kernel_frames) {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr->exclude_callchain_user = 1;
        plan->ring_size = KERNEL_RING_SIZE;
    }
}

/* -1 if the PMU has no such file. */
static long read_pmu_number(const struct perf_machine *machine, const char *pmu, const char *file) {
    char path[sizeof PMU_FOLDER + 2 * PERF_PMU_NAME_SIZE];
    snprintf(path, sizeof path, PMU_FOLDER "%s/%s", pmu, file);
    return read_number(machine, path, -1);
}

static struct perf_event_attr bind_to_pmu(struct perf_event_attr attr, long type) {
    if (attr.type == PERF_TYPE_RAW)
        attr.type = (uint32_t)type;
    else
        attr.config |= (uint64_t)type << PMU_TYPE_SHIFT;
    return attr;
}

static void name_uncounted_cores(struct perf_plan *plan, const char *pmu) {
    size_t length = strlen(plan->uncounted_cores);
    snprintf(plan->uncounted_cores + length, sizeof plan->uncounted_cores - length, "%s%s",
             length > 0 ? ", " : "", pmu);
}

/* On a hybrid CPU each kind of core has a PMU that lists its CPUs, and an event counts only on the
 * PMU that it was opened for. */
static void plan_each_kind_of_core(const struct perf_machine *machine, struct perf_plan *plan) {
    struct perf_plan bound = *plan;
    bound.event_count = 0;
    size_t kinds = 0;
    char pmu[PERF_PMU_NAME_SIZE];
    for (size_t i = 0; machine->name_pmu(i, pmu); i++) {
        if (read_pmu_number(machine, pmu, "cpus") < 0)
            continue;
        kinds++;
        struct perf_event_attr attr =
            bind_to_pmu(plan->events[0], read_pmu_number(machine, pmu, "type"));
        if (bound.event_count < PERF_PLAN_MAX_EVENTS && machine->try_event(&attr) == 0)
            bound.events[bound.event_count++] = attr;
        else
            name_uncounted_cores(&bound, pmu);
    }
    if (kinds < 2)
        return;
    if (bound.event_count > 0)
        *plan = bound;
    else /* An older kernel for Arm lets no generic event name its PMU, and picks one itself. */
        name_uncounted_cores(plan, "all kinds but one");
}

static int try_plan(const struct perf_machine *machine, struct perf_plan *plan, int precision) {
    if (precision > 0 && machine->ignores_precision)
        return EOPNOTSUPP;
    int error = machine->perf_is_fatal ? EPERM : 0;
    for (size_t i = 0; i < plan->event_count; i++) {
        plan->events[i].precise_ip = (unsigned)precision & 3;
        if (error == 0)
            error = machine->try_event(&plan->events[i]);
    }
    return error;
}

/* Returns the error at the lowest level if no level works. */
static int try_best_precision(const struct perf_machine *machine, struct perf_plan *plan,
                              int highest) {
    int error = try_plan(machine, plan, highest);
    while (error != 0 && highest > 0)
        error = try_plan(machine, plan, --highest);
    return error;
}

/* AMD samples precisely only with IBS, which cannot leave out the kernel or the hypervisor. (Newer
 * kernels can drop the kernel's samples, but still count its events, which would go to the next
 * user sample.) Changes the plan only if it returns 0. */
static int try_ibs(const struct perf_machine *machine, struct perf_plan *plan, int precision) {
    if (read_pmu_number(machine, "ibs_op", "type") < 0)
        return ENOENT;
    struct perf_plan unfiltered = *plan;
    struct perf_event_attr *attr = &unfiltered.events[0];
    attr->exclude_kernel = 0;
    attr->exclude_hv = 0;
    if (!attr->freq)
        attr->sample_period += -attr->sample_period % IBS_PERIOD_STEP;
    int error = try_plan(machine, &unfiltered, precision);
    if (error == 0)
        *plan = unfiltered;
    return error;
}

static int try_hardware(const struct event_settings *settings, const struct perf_machine *machine,
                        struct perf_plan *plan) {
    enum { IBS_PRECISION = 2 };
    if (!machine->perf_is_fatal)
        plan_each_kind_of_core(machine, plan);
    int demanded = settings->event.precision;
    if (demanded > 0) {
        int error = try_plan(machine, plan, demanded);
        return error == 0 || try_ibs(machine, plan, demanded) == 0 ? 0 : error;
    }
    /* Unasked, precision is not worth counting the kernel too. */
    if (settings->kernel_frames && try_ibs(machine, plan, IBS_PRECISION) == 0)
        return 0;
    return try_best_precision(machine, plan, EVENT_MAX_PRECISION);
}

const char *perf_plan_denial(const struct perf_machine *machine, int error, const char **remedy) {
    if (machine->has_filter && (error == EPERM || error == ENOSYS)) {
        *remedy = "Allow it: give the container CAP_PERFMON, or add it to SystemCallFilter.";
        return "a seccomp filter denies perf_event_open";
    }
    if (error == EACCES || error == EPERM) {
        *remedy = "Set the sysctl kernel.perf_event_paranoid to 2 or less.";
        return read_number(machine, "/proc/sys/kernel/perf_event_paranoid", 2) > 2
                   ? "kernel.perf_event_paranoid is above 2"
                   : "the system's security policy denies perf_event_open";
    }
    *remedy = "Use a kernel that has CONFIG_PERF_EVENTS, outside a sandbox such as gVisor.";
    return error == ENOSYS || error == ENODEV ? "this kernel has no perf events" : NULL;
}

/* Takes away one demand after another, to find the one that the machine refuses. */
static const char *find_cause(const struct event_settings *settings,
                              const struct perf_machine *machine, struct perf_plan plan, int error,
                              const char **remedy) {
    struct perf_plan simplest;
    perf_plan_cpu_clock(settings_period_ns(settings), &simplest);
    int simplest_error = try_plan(machine, &simplest, 0);
    const char *denial = perf_plan_denial(machine, simplest_error, remedy);
    if (denial != NULL)
        return denial;
    if (!plan.events[0].exclude_kernel && (error == EACCES || error == EPERM)) {
        *remedy = "Run as root or with CAP_PERFMON, or set kernel.perf_event_paranoid to 1.";
        return "seeing into the kernel takes privilege";
    }
    if (settings->event.precision > 0 &&
        try_ibs(machine, &plan, settings->event.precision) == EACCES) {
        *remedy = "Leave the :p out, or run as root or with CAP_PERFMON.";
        return "precise sampling on AMD (IBS) sees into the kernel, which takes privilege";
    }
    if (settings->event.precision > 0 && try_plan(machine, &plan, 0) == 0) {
        *remedy = "Leave the :p out to get the highest level that it has.";
        return "this machine lacks that level of precision";
    }
    for (size_t i = 0; i < plan.event_count; i++) {
        plan.events[i].sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
        plan.events[i].branch_sample_type = 0;
    }
    if (settings->unwind == FORMAT_UNWIND_LBR && try_plan(machine, &plan, 0) == 0) {
        *remedy = "Leave --unwind out: the default needs no hardware.";
        return "this machine has no last-branch call stacks (LBR)";
    }
    *remedy = "It needs hardware that has it; -e cpu works everywhere.";
    if (error == ENOENT || error == ENODEV || error == EOPNOTSUPP)
        return "this machine has no hardware counter for it, as is usual in a virtual machine";
    if (error == EINVAL && plan.events[0].freq &&
        settings->hz >
            read_number(machine, "/proc/sys/kernel/perf_event_max_sample_rate", SETTINGS_MAX_HZ)) {
        *remedy = "Ask for a lower rate with -F.";
        return "the rate is above kernel.perf_event_max_sample_rate";
    }
    return error == EINVAL ? "this machine's counters do not accept it" : string_of_error(error);
}

bool perf_plan_negotiate(const struct event_settings *settings, const struct perf_machine *machine,
                         struct perf_plan *plan, char message[SETTINGS_MESSAGE_SIZE]) {
    const struct event *event = &settings->event;
    if (event->kind == EVENT_CPU && !settings->kernel_frames)
        perf_plan_cpu_clock(settings_period_ns(settings), plan);
    else
        plan_ring(settings, plan);
    int error = event->kind == EVENT_HARDWARE ? try_hardware(settings, machine, plan)
                                              : try_plan(machine, plan, 0);
    if (error == 0)
        return true;
    const char *remedy;
    const char *cause = find_cause(settings, machine, *plan, error, &remedy);
    snprintf(message, SETTINGS_MESSAGE_SIZE, "Cannot sample %s%.*s%s with perf: %s. %s",
             event->name, event->precision > 0 ? event->precision + 1 : 0, ":ppp",
             settings->kernel_frames ? " with kernel frames" : "", cause, remedy);
    return false;
}
