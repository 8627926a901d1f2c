#include "agent/sources/perf_event.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>

#include "agent/host/seccomp.h"
#include "agent/shared/string_buffer.h"

/* The event was opened, but its page could not be mapped. */
#define NO_LOCKED_MEMORY ENOBUFS

enum { OPENER_STACK_SIZE = 1024 };

struct opening {
    struct perf_events *events;
    const struct sampler *sampler;
    const struct perf_plan *plan;
    long error;
};

long perf_event_try(const struct perf_plan *plan) {
    struct perf_event_attr attr = plan->events[0];
    attr.disabled = 1;
    long fd = SYS(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? fd : SYS(SYS_close, fd);
}

/* Signals are told apart by the descriptor's number, so no two events may have had the same. */
static long move_to_own_number(const struct sampler *sampler, long fd) {
    while (fd >= 0 && !own_signal_claim_descriptor(sampler->host, sampler->event->id, (int)fd)) {
        long higher = SYS(SYS_fcntl, fd, F_DUPFD_CLOEXEC, fd + 1);
        SYS(SYS_close, fd);
        fd = higher;
    }
    return fd;
}

static long open_one(const struct opening *opening, const struct perf_event_attr *attr) {
    uint32_t tid = opening->sampler->host->tid;
    long fd = move_to_own_number(opening->sampler,
                                 SYS(SYS_perf_event_open, attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC));
    if (fd < 0)
        return fd;
    size_t page = sys_page_size();
    size_t data_pages = (opening->plan->ring_size + page - 1) / page;
    long address =
        SYS(SYS_mmap, NULL, (1 + data_pages) * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    long error = -NO_LOCKED_MEMORY;
    if (address > 0) {
        opening->events->rings[opening->events->count++] = (struct perf_ring){
            .control = (void *)address,
            .data = (const char *)address + page,
            .data_size = data_pages * page,
            .sample_type = attr->sample_type,
        };
        struct f_owner_ex owner = {F_OWNER_TID, (pid_t)tid};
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
        opening->error = open_one(opening, &plan->events[i]);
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

long perf_event_open_all(struct perf_events *events, const struct sampler *sampler,
                         const struct perf_plan *plan) {
    const long not_tried = 1;
    struct opening opening = {events, sampler, plan, not_tried};
    seccomp_notice_raw_filter();
    if (sys_is_forbidden(SYS_perf_event_open))
        return -EPERM;
    if (!track_is_alone())
        open_unseen(&opening);
    if (opening.error == not_tried)
        open_events(&opening);
    if (opening.error != 0)
        perf_event_close_all(events);
    return opening.error;
}

void perf_event_close_all(struct perf_events *events) {
    for (; events->count > 0; events->count--) {
        const struct perf_ring *ring = &events->rings[events->count - 1];
        SYS(SYS_munmap, ring->control, sys_page_size() + ring->data_size);
    }
}

const char *perf_event_explain(long error) {
    if (error == -EPERM && sys_is_forbidden(SYS_perf_event_open))
        return "the program installed a seccomp filter that denies perf_event_open";
    if (error == -NO_LOCKED_MEMORY)
        return "the limit on locked memory (ulimit -l) leaves no page for their perf event";
    if (error == -EAGAIN)
        return "the limit on pending signals or on processes (ulimit -i, -u) is reached";
    return string_of_error((int)-error);
}
