#include "agent/host/host_thread.h"

#include <string.h>

#include "agent/base/agent_stack.h"
#include "agent/base/installed.h"

__thread struct host_thread *host_thread_self;

static struct host_thread *_Atomic first;

struct host_thread *host_thread_calling(void) {
    struct host_thread *thread = host_thread_self;
    return thread != NULL && !agent_stack.is_in_use && agent_tracks_process() ? thread : NULL;
}

void host_thread_add(struct host_thread *thread) {
    thread->next = first;
    while (!atomic_compare_exchange_weak(&first, &thread->next, thread))
        continue;
}

struct host_thread *host_thread_first(void) {
    return first;
}

void host_thread_begin(struct host_thread *thread) {
    thread->tid = (uint32_t)SYS(SYS_gettid);
    thread->wait = (struct wait_state){0};
    thread->held.state = HELD_EMPTY;
    memset(thread->perf_descriptors, 0, sizeof thread->perf_descriptors);
}
