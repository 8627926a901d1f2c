#include "agent/shared/perf_plan.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/shared/string_buffer.h"

#define PMU_FOLDER "/sys/bus/event_source/devices/"

enum {
    PLAIN_RING_PAGES = 1,
    BRANCH_RING_PAGES = 2,
    KERNEL_RING_PAGES = 32, /* a long system call leaves many records before its one signal */
    SHALLOWEST_BRANCH_DEPTH = 16,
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

struct perf_machine perf_machine_real(const struct seccomp_probe *probe) {
    return (struct perf_machine){
        .try_event = try_real_event,
        .read_line = probe_read_line,
        .has_filter = probe->has_filter,
        .perf_is_fatal = probe_call_is_fatal(probe, SYS_perf_event_open),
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
    plan->data_pages = PLAIN_RING_PAGES;
    if (settings->unwind == FORMAT_UNWIND_LBR) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
                                   PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES;
        plan->data_pages = BRANCH_RING_PAGES;
    }
    if (settings->kernel_frames) {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr->exclude_callchain_user = 1;
        plan->data_pages = KERNEL_RING_PAGES;
    }
}

/* On a hybrid CPU an event counts only on its own kind of core. */
static void plan_each_kind_of_core(const struct perf_machine *machine, struct perf_plan *plan) {
    const long types[] = {read_number(machine, PMU_FOLDER "cpu_core/type", -1),
                          read_number(machine, PMU_FOLDER "cpu_atom/type", -1)};
    if (types[0] < 0 || types[1] < 0)
        return;
    plan->events[1] = plan->events[0];
    plan->event_count = 2;
    for (size_t i = 0; i < plan->event_count; i++) {
        if (plan->events[i].type == PERF_TYPE_RAW)
            plan->events[i].type = (uint32_t)types[i];
        else
            plan->events[i].config |= (uint64_t)types[i] << PMU_TYPE_SHIFT;
    }
}

static int try_plan(const struct perf_machine *machine, struct perf_plan *plan, int precision) {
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
    *remedy = "Use -e cpu, or run on hardware that has it.";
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
    if (event->kind == EVENT_HARDWARE)
        plan_each_kind_of_core(machine, plan);
    if (settings->unwind == FORMAT_UNWIND_LBR)
        plan->branch_depth =
            (unsigned)read_number(machine,
                                  plan->event_count > 1 ? PMU_FOLDER "cpu_core/caps/branches"
                                                        : PMU_FOLDER "cpu/caps/branches",
                                  SHALLOWEST_BRANCH_DEPTH);

    int highest = event->kind == EVENT_HARDWARE ? EVENT_MAX_PRECISION : 0;
    int error = event->precision > 0 ? try_plan(machine, plan, event->precision)
                                     : try_best_precision(machine, plan, highest);
    if (error == 0)
        return true;
    const char *remedy;
    const char *cause = find_cause(settings, machine, *plan, error, &remedy);
    snprintf(message, SETTINGS_MESSAGE_SIZE, "Cannot sample %s%.*s%s with perf: %s. %s",
             event->name, event->precision > 0 ? event->precision + 1 : 0, ":ppp",
             settings->kernel_frames ? " with kernel frames" : "", cause, remedy);
    return false;
}
