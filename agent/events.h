/* The events that this process records, each with its source. All but events_open is signal-safe.
 */
#ifndef XAGENT_AGENT_EVENTS_H
#define XAGENT_AGENT_EVENTS_H

#include "agent/sources/source.h"

struct events {
    unsigned count;
    /* Whether that holds for any of them. */
    bool interrupt_calls;
    bool charge_sleepers;
    bool write_before_waits;
    bool are_thwarted; /* by the program's runtime, so no later write will come */
    struct open_event by_id[SETTINGS_MAX_EVENTS];
};

extern struct events events __attribute__((visibility("hidden")));

#define FOR_EACH_EVENT(event)                                                                    \
    for (const struct open_event *(event) = events.by_id; (event) < events.by_id + events.count; \
         (event)++)

/* Opens those that the machine can give, names the others in a warning, and describes the first
 * kind in the recording. If none is left, it opens cpu. */
void events_open(const struct settings *settings, const struct seccomp_probe *probe);

/* After a second with no perf event on the machine, the kernel takes 5 to 20 ms to open the first.
 * This lets the first thread start without one, so that a brief program need not wait.
 *
 * It is for the first process of a plain preload. Its many short children must show in their true
 * proportion, and only the first of them waits. The user of `xagent record` wants every sample of a
 * short run, and is better served by a delay before main than by one in it. */
void events_defer_perf(void);

void events_begin_image(void);

/* Counting starts in a new process image, or goes on after a pause. */
void events_begin_process(bool leaves_out_past);

#endif
