/* The names of what can be sampled: cpu, wall, alloc, lock, and perf's generic and raw events.
 * No side effects. Not signal-safe. */
#ifndef XAGENT_AGENT_SHARED_EVENTS_H
#define XAGENT_AGENT_SHARED_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

enum event_kind {
    EVENT_CPU,
    EVENT_WALL,
    EVENT_SOFTWARE,
    EVENT_HARDWARE,
    EVENT_ALLOC,
    EVENT_LOCK,
};

enum { EVENT_BEST_PRECISION = -1, EVENT_MAX_PRECISION = 3 };

struct event {
    char name[40]; /* canonical, without modifiers */
    enum event_kind kind;
    uint32_t type; /* as in perf_event_attr */
    uint64_t config;
    int precision;       /* demanded with :p, :pp or :ppp, else EVENT_BEST_PRECISION */
    bool only_in_kernel; /* it never occurs in user mode */
};

extern const struct event event_cpu;

/* Case does not matter. Returns false if there is no such event. */
bool event_parse(const char *text, struct event *event);

static inline bool event_is_time(const struct event *event) {
    return event->kind == EVENT_CPU || event->kind == EVENT_WALL;
}

static inline bool event_is_counter(const struct event *event) {
    return event->kind == EVENT_SOFTWARE || event->kind == EVENT_HARDWARE;
}

/* Whether it needs the library with the hooks. */
static inline bool event_needs_hooks(const struct event *event) {
    return event->kind == EVENT_ALLOC || event->kind == EVENT_LOCK;
}

#endif
