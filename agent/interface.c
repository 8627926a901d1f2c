/* The agent's side of xagent.h. */
#include "agent/base/installed.h"
#include "agent/base/next.h"
#include "agent/base/notes.h"
#include "agent/control.h"
#include "agent/dormant.h"
#include "agent/start.h"
#include "agent/thread.h"
#include "agent/xagent.h"

static void set_phase(void *phase) {
    control_set_phase(*(enum agent_phase *)phase);
}

static void flush_threads(void *unused) {
    (void)unused;
    control_flush();
}

/* A constructor of the host may call before the agent's own has run. */
static int call_if_recording(void (*function)(void *), void *argument) {
    agent_start();
    if (agent_tracks_process())
        agent_stack_call(function, argument);
    return agent_tracks_process() && agent.phase != AGENT_OFF;
}

static int start(void) {
    if (agent_is_dormant())
        return xagent_hooks_1->start();
    return call_if_recording(set_phase, &(enum agent_phase){AGENT_SAMPLING});
}

static int stop(void) {
    if (agent_is_dormant())
        return xagent_hooks_1->stop();
    return call_if_recording(set_phase, &(enum agent_phase){AGENT_PAUSED});
}

static int flush(void) {
    if (agent_is_dormant())
        return xagent_hooks_1->flush();
    return call_if_recording(flush_threads, NULL);
}

static int set_label(const char *key, const char *value) {
    static atomic_bool has_overflowed;
    if (agent_is_dormant())
        return xagent_hooks_1->set_label(key, value);
    if (thread_self() == NULL || key == NULL || key[0] == '\0')
        return 0;
    if (labels_set(&thread_self()->track.labels, key, value))
        return 1;
    if (!atomic_exchange(&has_overflowed, true))
        NOTE_WARNING("Some labels were left out: a thread has room for 16, and for 512 bytes.");
    return 0;
}

static int clear_labels(void) {
    if (agent_is_dormant())
        return xagent_hooks_1->clear_labels();
    if (thread_self() != NULL)
        labels_clear(&thread_self()->track.labels);
    return thread_self() != NULL;
}

const struct xagent_interface own_interface = {start, stop, flush, set_label, clear_labels};
EXPORT extern const struct xagent_interface xagent_interface_1
    __attribute__((alias("own_interface")));
