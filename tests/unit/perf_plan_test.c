/* The negotiation of events, against machines that are made up here. */
#include "agent/shared/perf_plan.h"

#include <errno.h>
#include <string.h>

#include "tests/unit/check.h"

enum { CORE_TYPE = 4, ATOM_TYPE = 10 };

static struct made_up_machine {
    bool has_counters;
    unsigned best_precision;
    unsigned best_atom_precision;
    bool is_hybrid;
    bool has_branch_records;
    int paranoid_level;
} made_up;

static struct perf_plan plan;
static char message[SETTINGS_MESSAGE_SIZE];

static int try_event(const struct perf_event_attr *attr) {
    bool is_atom = attr->type == ATOM_TYPE || attr->config >> 32 == ATOM_TYPE;
    if (made_up.paranoid_level > 2 || (made_up.paranoid_level == 2 && !attr->exclude_kernel))
        return EACCES;
    if (attr->type != PERF_TYPE_SOFTWARE && !made_up.has_counters)
        return ENOENT;
    if (attr->precise_ip > (is_atom ? made_up.best_atom_precision : made_up.best_precision) ||
        (attr->branch_sample_type != 0 && !made_up.has_branch_records))
        return EOPNOTSUPP;
    return 0;
}

static bool read_line(const char *path, char *line, size_t size) {
    int number = -1;
    if (strstr(path, "paranoid") != NULL)
        number = made_up.paranoid_level;
    else if (strstr(path, "caps/branches") != NULL)
        number = 32;
    else if (made_up.is_hybrid && strstr(path, "/type") != NULL)
        number = strstr(path, "cpu_core") != NULL ? CORE_TYPE : ATOM_TYPE;
    snprintf(line, size, "%d", number);
    return number >= 0;
}

static bool negotiate(const char *event, struct event_settings settings) {
    settings.hz = SETTINGS_DEFAULT_HZ;
    CHECK(event_parse(event, &settings.event));
    return perf_plan_negotiate(
        &settings, &(struct perf_machine){try_event, read_line, false, false}, &plan, message);
}

static bool is_refused(const char *event, struct event_settings settings, const char *cause) {
    return !negotiate(event, settings) && strstr(message, cause) != NULL;
}

static void the_highest_precision_is_picked(void) {
    for (unsigned best = 0; best <= EVENT_MAX_PRECISION; best++) {
        made_up = (struct made_up_machine){true, best, .paranoid_level = 2};
        CHECK(negotiate("cycles", (struct event_settings){0}) && plan.events[0].precise_ip == best);
        CHECK(plan.events[0].freq && plan.events[0].sample_freq == SETTINGS_DEFAULT_HZ);
        CHECK((plan.events[0].sample_type & PERF_SAMPLE_IP) != 0 && plan.data_pages > 0);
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
    made_up = (struct made_up_machine){true, 3, 1, .is_hybrid = true, .paranoid_level = 2};
    CHECK(negotiate("instructions", (struct event_settings){0}) && plan.event_count == 2);
    CHECK(plan.events[0].config == ((uint64_t)CORE_TYPE << 32 | PERF_COUNT_HW_INSTRUCTIONS));
    CHECK(plan.events[1].config == ((uint64_t)ATOM_TYPE << 32 | PERF_COUNT_HW_INSTRUCTIONS));
    CHECK(plan.events[0].precise_ip == 1 && plan.events[1].precise_ip == 1);
    CHECK(negotiate("rc0", (struct event_settings){0}) && plan.events[1].type == ATOM_TYPE);
    CHECK(negotiate("page-faults", (struct event_settings){0}) && plan.event_count == 1);
}

static void each_refusal_names_its_cause(void) {
    struct event_settings lbr = {.unwind = FORMAT_UNWIND_LBR};
    made_up = (struct made_up_machine){true, .paranoid_level = 2};
    CHECK(is_refused("cycles", lbr, "no last-branch call stacks"));
    CHECK(is_refused("cpu", (struct event_settings){.kernel_frames = true}, "takes privilege"));
    CHECK(is_refused("cs", (struct event_settings){0}, "takes privilege"));
    made_up.has_branch_records = true;
    CHECK(negotiate("cycles", lbr) && plan.branch_depth == 32);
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
    each_refusal_names_its_cause();
    return 0;
}
