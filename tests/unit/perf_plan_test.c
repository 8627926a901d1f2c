/* The negotiation of events, against machines that are made up here. */
#include "agent/shared/perf_plan.h"

#include <errno.h>
#include <string.h>

#include "tests/unit/check.h"

/* The kinds of core have PMUs of types in a row. */
enum { CORE_TYPE = 10, ATOM_TYPE, THIRD_TYPE };

static struct made_up_machine {
    bool has_counters;
    unsigned best_precision;
    unsigned best_atom_precision;
    size_t kinds_of_core;
    unsigned refusing_type;
    bool refuses_named_pmus;
    bool has_branch_records;
    bool has_ibs;
    bool is_arm;
    int paranoid_level;
} made_up;

static struct perf_plan plan;
static char message[SETTINGS_MESSAGE_SIZE];

static int try_ibs(const struct perf_event_attr *attr) {
    if (attr->precise_ip > 2 || attr->config != PERF_COUNT_HW_CPU_CYCLES)
        return EOPNOTSUPP;
    bool period_fits = attr->freq || attr->sample_period % 16 == 0;
    return attr->exclude_kernel || attr->exclude_hv || !period_fits ? EINVAL : 0;
}

static int try_event(const struct perf_event_attr *attr) {
    uint64_t pmu = attr->type >= CORE_TYPE ? attr->type : attr->config >> 32;
    if (made_up.paranoid_level > 2 || (made_up.paranoid_level == 2 && !attr->exclude_kernel))
        return EACCES;
    if ((attr->type != PERF_TYPE_SOFTWARE && !made_up.has_counters) ||
        (pmu != 0 && (pmu == made_up.refusing_type || made_up.refuses_named_pmus)))
        return ENOENT;
    if (made_up.has_ibs && attr->precise_ip > 0)
        return try_ibs(attr);
    unsigned best = pmu == ATOM_TYPE ? made_up.best_atom_precision : made_up.best_precision;
    if ((attr->precise_ip > best && !made_up.is_arm) ||
        (attr->branch_sample_type != 0 && !made_up.has_branch_records))
        return EOPNOTSUPP;
    return 0;
}

static bool name_pmu(size_t index, char name[PERF_PMU_NAME_SIZE]) {
    if (index == 0)
        snprintf(name, PERF_PMU_NAME_SIZE, "uncore");
    else
        snprintf(name, PERF_PMU_NAME_SIZE, "kind_%zu", index - 1);
    return index <= made_up.kinds_of_core;
}

static bool read_line(const char *path, char *line, size_t size) {
    const char *kind = strstr(path, "kind_");
    int number = -1;
    if (strstr(path, "paranoid") != NULL)
        number = made_up.paranoid_level;
    else if (kind != NULL)
        number = strstr(path, "/type") != NULL ? CORE_TYPE + kind[strlen("kind_")] - '0' : 0;
    else if (strstr(path, "uncore/type") != NULL ||
             (made_up.has_ibs && strstr(path, "ibs_op/type") != NULL))
        number = 20;
    snprintf(line, size, "%d", number);
    return number >= 0;
}

static bool negotiate(const char *event, struct event_settings settings) {
    settings.hz = SETTINGS_DEFAULT_HZ;
    CHECK(event_parse(event, &settings.event));
    struct perf_machine machine = {try_event, read_line, name_pmu,
                                   .ignores_precision = made_up.is_arm};
    return perf_plan_negotiate(&settings, &machine, &plan, message);
}

static bool is_refused(const char *event, struct event_settings settings, const char *cause) {
    return !negotiate(event, settings) && strstr(message, cause) != NULL;
}

static void the_highest_precision_is_picked(void) {
    for (unsigned best = 0; best <= EVENT_MAX_PRECISION; best++) {
        made_up = (struct made_up_machine){true, best, .paranoid_level = 2};
        CHECK(negotiate("cycles", (struct event_settings){0}) && plan.events[0].precise_ip == best);
        CHECK(plan.events[0].freq && plan.events[0].sample_freq == SETTINGS_DEFAULT_HZ);
        CHECK((plan.events[0].sample_type & PERF_SAMPLE_IP) != 0 && plan.ring_size > 0);
    }
}

static void a_demanded_precision_is_kept_or_refused(void) {
    made_up = (struct made_up_machine){true, 2, .paranoid_level = 2};
    CHECK(negotiate("cycles:p", (struct event_settings){0}) && plan.events[0].precise_ip == 1);
    CHECK(negotiate("Instructions:upp", (struct event_settings){0}) &&
          plan.events[0].precise_ip == 2);
    CHECK(is_refused("cycles:ppp", (struct event_settings){0},
                     "cycles:ppp with perf: this machine lacks"));
    CHECK(!event_parse("cycles:pppp", &(struct event){0}));
    CHECK(!event_parse("page-faults:p", &(struct event){0}));
}

static void names_give_the_codes_of_the_kernel(void) {
    made_up = (struct made_up_machine){true, .paranoid_level = 2};
    CHECK(negotiate("dTLB-store-misses", (struct event_settings){.period = 5000}));
    CHECK(plan.events[0].type == PERF_TYPE_HW_CACHE &&
          plan.events[0].config == (PERF_COUNT_HW_CACHE_DTLB | PERF_COUNT_HW_CACHE_OP_WRITE << 8 |
                                    PERF_COUNT_HW_CACHE_RESULT_MISS << 16));
    CHECK(!plan.events[0].freq && plan.events[0].sample_period == 5000);
    CHECK(negotiate("r01C2", (struct event_settings){0}));
    CHECK(plan.events[0].type == PERF_TYPE_RAW && plan.events[0].config == 0x1c2);
}

static void both_kinds_of_core_count(void) {
    made_up = (struct made_up_machine){true, 3, 1, .kinds_of_core = 2, .paranoid_level = 2};
    CHECK(negotiate("instructions", (struct event_settings){0}) && plan.event_count == 2);
    CHECK(plan.events[0].config == ((uint64_t)CORE_TYPE << 32 | PERF_COUNT_HW_INSTRUCTIONS));
    CHECK(plan.events[1].config == ((uint64_t)ATOM_TYPE << 32 | PERF_COUNT_HW_INSTRUCTIONS));
    CHECK(plan.events[0].precise_ip == 1 && plan.events[1].precise_ip == 1);
    CHECK(negotiate("rc0", (struct event_settings){0}) && plan.events[1].type == ATOM_TYPE);
    CHECK(negotiate("page-faults", (struct event_settings){0}) && plan.event_count == 1);
}

static void cores_that_refuse_the_event_are_named(void) {
    made_up = (struct made_up_machine){true, .kinds_of_core = 3, .paranoid_level = 2};
    CHECK(negotiate("cycles", (struct event_settings){0}) && plan.event_count == 3);
    CHECK(plan.uncounted_cores[0] == '\0');
    made_up.refusing_type = ATOM_TYPE;
    CHECK(negotiate("cycles", (struct event_settings){0}) && plan.event_count == 2);
    CHECK(plan.events[1].config >> 32 == THIRD_TYPE && strcmp(plan.uncounted_cores, "kind_1") == 0);
    made_up.refuses_named_pmus = true;
    CHECK(negotiate("cycles", (struct event_settings){0}) && plan.event_count == 1);
    CHECK(plan.events[0].config == PERF_COUNT_HW_CPU_CYCLES && plan.uncounted_cores[0] != '\0');
    made_up.kinds_of_core = 1;
    CHECK(negotiate("cycles", (struct event_settings){0}) && plan.uncounted_cores[0] == '\0');
    made_up = (struct made_up_machine){true, .kinds_of_core = PERF_PLAN_MAX_EVENTS + 2};
    CHECK(negotiate("cycles", (struct event_settings){0}));
    CHECK(strcmp(plan.uncounted_cores, "kind_4, kind_5") == 0);
}

static void arm_is_not_taken_at_its_word(void) {
    made_up = (struct made_up_machine){true, .is_arm = true, .paranoid_level = 2};
    CHECK(negotiate("cycles", (struct event_settings){0}) && plan.events[0].precise_ip == 0);
    CHECK(is_refused("cycles:p", (struct event_settings){0}, "lacks that level of precision"));
}

static void ibs_is_used_where_it_may_see_the_kernel(void) {
    made_up = (struct made_up_machine){true, .has_ibs = true, .paranoid_level = 1};
    struct event_settings kernel = {.kernel_frames = true};
    CHECK(negotiate("cycles", kernel) && plan.events[0].precise_ip == 2);
    CHECK(negotiate("instructions", kernel) && plan.events[0].precise_ip == 0);
    CHECK(negotiate("cycles:pp", (struct event_settings){.period = 100003}));
    CHECK(plan.events[0].precise_ip == 2 && plan.events[0].sample_period == 100016);
    CHECK(negotiate("cycles", (struct event_settings){0}) && plan.events[0].exclude_kernel);
    CHECK(is_refused("cycles:ppp", (struct event_settings){0}, "lacks that level of precision"));
    made_up.paranoid_level = 2;
    CHECK(is_refused("cycles:pp", (struct event_settings){0}, "(IBS) sees into the kernel"));
}

static void each_refusal_names_its_cause(void) {
    struct event_settings lbr = {.unwind = FORMAT_UNWIND_LBR};
    made_up = (struct made_up_machine){true, .paranoid_level = 2};
    CHECK(is_refused("cycles", lbr, "no last-branch call stacks"));
    CHECK(is_refused("cpu", (struct event_settings){.kernel_frames = true}, "takes privilege"));
    CHECK(is_refused("cs", (struct event_settings){0}, "takes privilege"));
    made_up.has_branch_records = true;
    CHECK(negotiate("cycles", lbr));
    CHECK((plan.events[0].branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0);
    made_up.has_counters = false;
    CHECK(is_refused("cycles", lbr, "no hardware counter"));
    made_up.paranoid_level = 3;
    CHECK(is_refused("cycles", lbr, "perf_event_paranoid is above 2"));
}

int main(void) {
    the_highest_precision_is_picked();
    a_demanded_precision_is_kept_or_refused();
    names_give_the_codes_of_the_kernel();
    both_kinds_of_core_count();
    cores_that_refuse_the_event_are_named();
    arm_is_not_taken_at_its_word();
    ibs_is_used_where_it_may_see_the_kernel();
    each_refusal_names_its_cause();
    return 0;
}
