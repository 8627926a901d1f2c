/* Works out which perf events to open for the settings, and says why when none will do.
 * The machine is reached only through a perf_machine, so tests can stand in for one.
 * Leaves nothing open. Not signal-safe. */
#ifndef XAGENT_AGENT_SHARED_PERF_PLAN_H
#define XAGENT_AGENT_SHARED_PERF_PLAN_H

#include <linux/perf_event.h>

#include "agent/shared/probe.h"
#include "agent/shared/settings.h"

enum { PERF_PLAN_MAX_EVENTS = 4, PERF_PMU_NAME_SIZE = 32 };

struct perf_machine {
    /* Returns 0 if the event can be opened on the calling thread, else an errno. */
    int (*try_event)(const struct perf_event_attr *attr);
    /* Reads a line of a file in /sys or /proc. */
    bool (*read_line)(const char *path, char *line, size_t size);
    /* Names one of the kernel's PMUs. False past the last. */
    bool (*name_pmu)(size_t index, char name[PERF_PMU_NAME_SIZE]);
    bool has_filter;
    bool perf_is_fatal;
    bool ignores_precision; /* it accepts any precise_ip, and samples no better for it */
};

struct perf_plan {
    struct perf_event_attr events[PERF_PLAN_MAX_EVENTS]; /* one for each kind of core */
    size_t event_count;
    size_t ring_size; /* a power of two, in bytes; 0 if the signal says all there is to know */
    /* The kinds of core on which nothing is counted, for a message. Empty if there are none. */
    char uncounted_cores[3 * PERF_PMU_NAME_SIZE];
};

struct perf_machine perf_machine_real(const struct seccomp_probe *probe);

/* The plan for the user-only CPU clock. It has nothing to negotiate. */
void perf_plan_cpu_clock(uint64_t period_ns, struct perf_plan *plan);

/* Picks the highest precision that the machine accepts. On failure it gives a sentence with the
 * cause and the remedy. */
bool perf_plan_negotiate(const struct event_settings *settings, const struct perf_machine *machine,
                         struct perf_plan *plan, char message[SETTINGS_MESSAGE_SIZE]);

/* Why perf_event_open gives this error for any event, as a clause; NULL if the error is not about
 * perf as a whole. `remedy` gets a sentence. */
const char *perf_plan_denial(const struct perf_machine *machine, int error, const char **remedy);

#endif
