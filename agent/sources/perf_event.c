#include "agent/sources/perf_event.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "agent/base/private_descriptors.h"
#include "agent/host/seccomp.h"
#include "agent/shared/string_buffer.h"

/* The event was opened, but its page could not be mapped. */
#define NO_LOCKED_MEMORY ENOBUFS
#define NO_SUCH_THREAD INT32_MAX

struct opening {
    struct perf_events *events;
    const struct sampler *sampler;
    const struct perf_plan *plan;
    long error;
};

atomic_bool perf_event_is_deferred;

/* The kernel checks permission first, looks for the thread next, and only then does the slow part.
 */
long perf_event_try(const struct perf_plan *plan) {
    long fd =
        SYS(SYS_perf_event_open, &plan->events[0], NO_SUCH_THREAD, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0)
        return SYS(SYS_close, fd);
    return fd == -ESRCH ? 0 : fd;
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

static void open_events(void *argument) {
    struct opening *opening = argument;
    const struct perf_plan *plan = opening->plan;
    for (size_t i = 0; i < plan->event_count && opening->error == 0; i++)
        opening->error = open_one(opening, &plan->events[i]);
}

long perf_event_open_all(struct perf_events *events, const struct sampler *sampler,
                         const struct perf_plan *plan) {
    struct opening opening = {events, sampler, plan, 0};
    seccomp_notice_raw_filter();
    if (sys_is_forbidden(SYS_perf_event_open))
        return -EPERM;
    private_descriptors_call(open_events, &opening, track_is_alone());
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
