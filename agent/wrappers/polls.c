/* The waits on descriptors, and those that bring a mask of their own. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "agent/wrappers/wrapper.h"

int epoll_pwait2(int fd, struct epoll_event *events, int capacity, const struct timespec *timeout,
                 const sigset_t *mask);
int __poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t size);
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t size);

/* The host's SIGURG may end this call, though outside it the host has it blocked. */
static bool lets_signal_in(const sigset_t *mask) {
    return mask != NULL && (host_mask_from_set(mask) & AGENT_SIGNAL_BIT) == 0 &&
           host_action_has_handler();
}

static bool needs_care(const sigset_t *mask) {
    return host_thread_self != NULL && (blocking_call_announce() || lets_signal_in(mask));
}

static enum wait_kind kind_of_wait(const sigset_t *mask) {
    if (lets_signal_in(mask))
        return WAIT_UNBLOCKS;
    return wrapper_has_signalfd() && host_thread_self->mask.last_blocked ? WAIT_WATCHES
                                                                         : WAIT_PLAIN;
}

static const sigset_t *real_mask(const struct wait *wait, enum wait_kind kind, const sigset_t *mask,
                                 sigset_t *storage) {
    if (wait->thread == NULL || kind == WAIT_UNBLOCKS || (mask == NULL && kind == WAIT_PLAIN))
        return mask;
    *storage = (sigset_t){0};
    host_mask_to_set((mask != NULL ? host_mask_from_set(mask) : wait->mask) | AGENT_SIGNAL_BIT,
                     storage);
    return storage;
}

/* A signal of the agent's that was pending at the very start ends such a call at once. */
static bool must_repeat(const struct wait *wait, int result) {
    bool was_in_vain = wait->thread != NULL && wait->thread->wait.was_interrupted_in_vain;
    if (was_in_vain)
        wait->thread->wait.was_interrupted_in_vain = false;
    return was_in_vain && result < 0 && errno == EINTR;
}

/* `call` is made with `mask` replaced, and is shown as a call of `function`. */
#define RETURN_MASKED_WAIT(function, mask, call)             \
    do {                                                     \
        if (!needs_care(mask))                               \
            return call;                                     \
        struct wait wait;                                    \
        sigset_t storage;                                    \
        enum wait_kind kind = kind_of_wait(mask);            \
        BLOCKING_CALL_BEGIN_IN(&wait, kind, NEXT(function)); \
        (mask) = real_mask(&wait, kind, mask, &storage);     \
        int result;                                          \
        while (must_repeat(&wait, result = (call)))          \
            continue;                                        \
        blocking_call_end(&wait);                            \
        return result;                                       \
    } while (0)

EXPORT int sigsuspend(const sigset_t *mask) {
    RETURN_MASKED_WAIT(sigsuspend, mask, NEXT(sigsuspend)(mask));
}

EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                 const sigset_t *mask) {
    RETURN_MASKED_WAIT(ppoll, mask, NEXT(ppoll)(fds, count, timeout, mask));
}

EXPORT int pselect(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
                   const struct timespec *timeout, const sigset_t *mask) {
    RETURN_MASKED_WAIT(pselect, mask,
                       NEXT(pselect)(count, readable, writable, exceptional, timeout, mask));
}

EXPORT int epoll_pwait(int fd, struct epoll_event *events, int capacity, int timeout_ms,
                       const sigset_t *mask) {
    RETURN_MASKED_WAIT(epoll_pwait, mask,
                       NEXT(epoll_pwait)(fd, events, capacity, timeout_ms, mask));
}

EXPORT_VERSION(int, epoll_pwait2, VERSION_2_35,
               (int fd, struct epoll_event *events, int capacity, const struct timespec *timeout,
                const sigset_t *mask)) {
    RETURN_MASKED_WAIT(epoll_pwait2, mask, NEXT(epoll_pwait2)(fd, events, capacity, timeout, mask));
}

/* The calls without a mask go to their masked twins only if a signalfd needs that. */

EXPORT int epoll_wait(int fd, struct epoll_event *events, int capacity, int timeout_ms) {
    const sigset_t *mask = NULL;
    RETURN_MASKED_WAIT(epoll_wait, mask,
                       mask != NULL ? NEXT(epoll_pwait)(fd, events, capacity, timeout_ms, mask)
                                    : NEXT(epoll_wait)(fd, events, capacity, timeout_ms));
}

static int poll_masked(struct pollfd *fds, nfds_t count, int timeout_ms, const sigset_t *mask) {
    struct timespec timeout = sys_timespec(timeout_ms * NS_PER_MS);
    return NEXT(ppoll)(fds, count, timeout_ms >= 0 ? &timeout : NULL, mask);
}

EXPORT int poll(struct pollfd *fds, nfds_t count, int timeout_ms) {
    const sigset_t *mask = NULL;
    RETURN_MASKED_WAIT(poll, mask,
                       mask != NULL ? poll_masked(fds, count, timeout_ms, mask)
                                    : NEXT(poll)(fds, count, timeout_ms));
}

/* select leaves the time that remains in its argument. */
static int select_masked(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
                         struct timeval *timeout, const sigset_t *mask) {
    if (timeout == NULL)
        return NEXT(pselect)(count, readable, writable, exceptional, NULL, mask);
    if (timeout->tv_sec < 0 || timeout->tv_usec < 0)
        return (int)wrapper_result(-EINVAL);
    int64_t time_ns = MIN(timeout->tv_sec, INT32_MAX) * NS_PER_SECOND +
                      MIN(timeout->tv_usec, INT32_MAX) * NS_PER_US;
    int64_t end_ns = sys_monotonic_ns() + time_ns;
    struct timespec time = sys_timespec(time_ns);
    int result = NEXT(pselect)(count, readable, writable, exceptional, &time, mask);
    time = sys_timespec(MAX(0, end_ns - sys_monotonic_ns()));
    *timeout = (struct timeval){time.tv_sec, time.tv_nsec / NS_PER_US};
    return result;
}

EXPORT int select(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
                  struct timeval *timeout) {
    const sigset_t *mask = NULL;
    RETURN_MASKED_WAIT(select, mask,
                       mask != NULL
                           ? select_masked(count, readable, writable, exceptional, timeout, mask)
                           : NEXT(select)(count, readable, writable, exceptional, timeout));
}

/* What _FORTIFY_SOURCE calls. libc's own reports an overflow. */

EXPORT int __poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t size) {
    if (size / sizeof *fds < count)
        return NEXT(__poll_chk)(fds, count, timeout_ms, size);
    return poll(fds, count, timeout_ms);
}

EXPORT int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                       const sigset_t *mask, size_t size) {
    if (size / sizeof *fds < count)
        return NEXT(__ppoll_chk)(fds, count, timeout, mask, size);
    return ppoll(fds, count, timeout, mask);
}
