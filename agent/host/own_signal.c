#include "agent/host/own_signal.h"

#include "agent/base/installed.h"

enum { NO_EVENT = SETTINGS_MAX_EVENTS };

/* Only the addresses matter: no value of the host's can be one of them. */
static char cookies[CAUSE_COUNT * SETTINGS_MAX_EVENTS];

void *own_signal_cookie(struct signal_origin origin) {
    return &cookies[origin.cause * SETTINGS_MAX_EVENTS + origin.event];
}

static unsigned event_of_descriptor(const struct host_thread *thread, int fd) {
    for (unsigned event = 0; event < SETTINGS_MAX_EVENTS; event++)
        for (size_t i = 0; i < HOST_THREAD_PERF_DESCRIPTORS; i++)
            if (thread->perf_descriptors[event][i] == fd + 1)
                return event;
    return NO_EVENT;
}

bool own_signal_claim_descriptor(struct host_thread *thread, unsigned event, int fd) {
    unsigned owner = event_of_descriptor(thread, fd);
    if (owner != NO_EVENT && owner != event)
        return false;
    int *descriptors = thread->perf_descriptors[event];
    for (size_t i = HOST_THREAD_PERF_DESCRIPTORS - 1; i > 0; i--)
        descriptors[i] = descriptors[i - 1];
    descriptors[0] = fd + 1;
    return true;
}

struct signal_origin own_signal_origin(const struct host_thread *thread, const siginfo_t *info) {
    if (info->si_code == SI_TIMER || info->si_code == SI_QUEUE) {
        uintptr_t index = (uintptr_t)info->si_value.sival_ptr - (uintptr_t)cookies;
        if (index < sizeof cookies)
            return (struct signal_origin){index / SETTINGS_MAX_EVENTS, index % SETTINGS_MAX_EVENTS};
    } else if (info->si_code == POLL_IN) {
        /* A host could ask for this code with F_SETSIG, but not for the same descriptor. */
        unsigned event = thread != NULL ? event_of_descriptor(thread, info->si_fd) : 0;
        if (event != NO_EVENT)
            return (struct signal_origin){CAUSE_PERF, event};
    }
    return (struct signal_origin){CAUSE_HOST, 0};
}

void own_signal_send(const struct host_thread *thread, enum signal_cause cause) {
    siginfo_t info = {.si_signo = AGENT_SIGNAL, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = own_signal_cookie((struct signal_origin){cause, 0});
    SYS(SYS_rt_tgsigqueueinfo, agent_pid(), thread->tid, AGENT_SIGNAL, &info);
}
