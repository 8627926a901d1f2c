#include "agent/sources/perf_event.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>

#include "agent/agent.h"
#include "agent/host/seccomp.h"
#include "agent/thread.h"

enum { OPENER_STACK_SIZE = 1024 };

struct opening {
    struct thread *thread;
    const struct perf_plan *plan;
    long error;
};

long perf_event_try(const struct perf_plan *plan) {
    struct perf_event_attr attr = plan->events[0];
    attr.disabled = 1;
    long fd = SYS(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? fd : SYS(SYS_close, fd);
}

static long open_one(struct thread *thread, const struct perf_event_attr *attr, size_t data_pages) {
    struct clock_state *clock = &thread->clock;
    long fd = SYS(SYS_perf_event_open, attr, thread->identity.tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return fd;
    size_t page = sys_page_size();
    long address =
        SYS(SYS_mmap, NULL, (1 + data_pages) * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    long error = -PERF_EVENT_NO_LOCKED_MEMORY;
    if (address > 0) {
        clock->previous_perf_descriptor = clock->perf_descriptors[clock->ring_count];
        clock->perf_descriptors[clock->ring_count] = (int)fd;
        clock->rings[clock->ring_count++] = (struct perf_ring){
            .control = (void *)address,
            .data = (const char *)address + page,
            .data_size = data_pages * page,
            .sample_type = attr->sample_type,
        };
        struct f_owner_ex owner = {F_OWNER_TID, (pid_t)thread->identity.tid};
        if ((error = SYS(SYS_fcntl, fd, F_SETOWN_EX, &owner)) == 0 &&
            (error = SYS(SYS_fcntl, fd, F_SETSIG, AGENT_SIGNAL)) == 0)
            error = SYS(SYS_fcntl, fd, F_SETFL, O_ASYNC);
    }
    SYS(SYS_close, fd);
    return error;
}

static void open_events(struct opening *opening) {
    const struct perf_plan *plan = opening->plan;
    opening->error = 0;
    for (size_t i = 0; i < plan->event_count && opening->error == 0; i++)
        opening->error = open_one(opening->thread, &plan->events[i], plan->data_pages);
}

static void open_in_private_table(void *opening) {
    if (SYS(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0 ||
        SYS(SYS_unshare, CLONE_FILES) == 0)
        open_events(opening);
}

/* A descriptor takes the lowest free number, which another thread may be counting on, even if it is
 * closed at once. So a task with a table of its own opens the events, while the caller waits. It
 * lives some microseconds, and only in a process that has several threads anyway. */
static void open_unseen(struct opening *opening) {
    _Alignas(16) char stack[OPENER_STACK_SIZE];
    unsigned long flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                          CLONE_SYSVSEM | CLONE_VFORK;
    if (!sys_is_forbidden(SYS_clone))
        arch_clone(flags, stack + sizeof stack, open_in_private_table, opening);
}

long perf_event_open_all(struct thread *thread, const struct perf_plan *plan) {
    const long not_tried = 1;
    struct opening opening = {thread, plan, not_tried};
    seccomp_notice_raw_filter();
    if (sys_is_forbidden(SYS_perf_event_open))
        return -EPERM;
    if (!thread_is_alone())
        open_unseen(&opening);
    if (opening.error == not_tried)
        open_events(&opening);
    if (opening.error != 0)
        perf_event_close(thread);
    return opening.error;
}

void perf_event_close(struct thread *thread) {
    struct clock_state *clock = &thread->clock;
    for (; clock->ring_count > 0; clock->ring_count--) {
        const struct perf_ring *ring = &clock->rings[clock->ring_count - 1];
        SYS(SYS_munmap, ring->control, sys_page_size() + ring->data_size);
    }
}
