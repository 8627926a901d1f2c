/* The calls that take pending signals: they must get the host's SIGURG, and never the agent's. */
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/host/held_signal.h"
#include "agent/host/own_signal.h"
#include "agent/wrappers/wrapper.h"

enum { MAX_SIGNALFDS = 8 };

#define NEVER_BLOCKED (AGENT_SIGNAL_BIT | SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP) | LIBC_SIGNALS)

/* Each holds a descriptor plus one, or 0. */
static _Atomic int signalfds[MAX_SIGNALFDS];
static _Atomic int signalfd_count;

/* The kernel woke this thread for the host's SIGURG, but the handler of another got to it first.
 * With every signal blocked, nothing else can have ended the wait. */
static bool was_woken_in_vain(const struct host_thread *thread, const sigset_t *set) {
    return errno == EINTR && thread != NULL && (host_mask_from_set(set) & AGENT_SIGNAL_BIT) != 0 &&
           (held_signal_exists(thread) ||
            (thread->mask.last_set | NEVER_BLOCKED) == ~(signal_mask)0);
}

static int take_own_or_other_signal(struct host_thread *thread, const sigset_t *set,
                                    siginfo_t *info, const struct timespec *timeout) {
    int64_t start_ns = sys_monotonic_ns();
    struct timespec left;
    for (const struct timespec *wanted = timeout;; wanted = timeout != NULL ? &left : NULL) {
        int number = NEXT(sigtimedwait)(set, info, wanted);
        bool is_agents = number == AGENT_SIGNAL && own_signal_is(thread, info);
        if (!is_agents && !(number < 0 && was_woken_in_vain(thread, set)))
            return number;
        if (held_signal_take(thread, info)) {
            if (info->si_code == SI_TKILL)
                info->si_code = SI_USER; /* as libc reports it */
            return AGENT_SIGNAL;
        }
        if (timeout != NULL && timeout->tv_sec < INT32_MAX)
            left = sys_timespec(MAX(0, start_ns + sys_timespec_ns(*timeout) - sys_monotonic_ns()));
        else if (timeout != NULL)
            left = *timeout;
    }
}

EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout) {
    bool listens = (host_mask_from_set(set) & AGENT_SIGNAL_BIT) != 0;
    if (!agent_is_installed() || (!blocking_call_announce() && !listens))
        return NEXT(sigtimedwait)(set, info, timeout);
    siginfo_t taken;
    struct wait wait;
    BLOCKING_CALL_BEGIN_IN(&wait, listens ? WAIT_LISTENS : WAIT_PLAIN, NEXT(sigtimedwait));
    int number = take_own_or_other_signal(host_thread_self, set, &taken, timeout);
    blocking_call_end(&wait);
    if (number > 0 && info != NULL)
        *info = taken;
    return number;
}

EXPORT int sigwaitinfo(const sigset_t *set, siginfo_t *info) {
    return sigtimedwait(set, info, NULL);
}

EXPORT int sigwait(const sigset_t *set, int *number) {
    int saved_errno = errno;
    int taken;
    while ((taken = sigtimedwait(set, NULL, NULL)) < 0 && errno == EINTR)
        continue;
    int error = taken < 0 ? errno : 0;
    errno = saved_errno;
    if (taken >= 0)
        *number = taken;
    return error;
}

bool wrapper_has_signalfd(void) {
    return signalfd_count > 0;
}

bool wrapper_is_signalfd(int fd) {
    for (size_t i = 0; signalfd_count > 0 && fd >= 0 && i < MAX_SIGNALFDS; i++)
        if (signalfds[i] == fd + 1)
            return true;
    return false;
}

void wrapper_forget_signalfds(unsigned first, unsigned last) {
    for (size_t i = 0; signalfd_count > 0 && i < MAX_SIGNALFDS; i++) {
        int entry = signalfds[i];
        unsigned fd = (unsigned)entry - 1;
        if (entry != 0 && fd >= first && fd <= last && agent_tracks_process() &&
            atomic_compare_exchange_strong(&signalfds[i], &entry, 0))
            signalfd_count--;
    }
}

int wrapper_note_descriptor(int fd, bool is_signalfd) {
    if (fd < 0)
        return fd;
    wrapper_forget_signalfds((unsigned)fd, (unsigned)fd);
    for (size_t i = 0; is_signalfd && i < MAX_SIGNALFDS && agent_tracks_process(); i++) {
        if (atomic_compare_exchange_strong(&signalfds[i], &(int){0}, fd + 1)) {
            signalfd_count++;
            wait_expect_host_signals();
            break;
        }
    }
    return fd;
}

EXPORT int signalfd(int fd, const sigset_t *set, int flags) {
    int result = NEXT(signalfd)(fd, set, flags);
    return wrapper_note_descriptor(result, result >= 0 &&
                                               (host_mask_from_set(set) & AGENT_SIGNAL_BIT) != 0);
}

/* Turns one of the agent's signals into the one held for the host. False if there is none. */
static bool keep_record(struct signalfd_siginfo *record) {
    siginfo_t info = {.si_code = record->ssi_code};
    if (record->ssi_code == POLL_IN)
        info.si_fd = record->ssi_fd;
    else
        info.si_value.sival_ptr = (void *)record->ssi_ptr;
    if (record->ssi_signo != AGENT_SIGNAL || !own_signal_is(host_thread_self, &info))
        return true;
    if (!held_signal_take(host_thread_self, &info))
        return false;
    bool has_value = info.si_code < 0 && info.si_code != SI_TKILL;
    *record = (struct signalfd_siginfo){
        .ssi_signo = AGENT_SIGNAL,
        .ssi_code = info.si_code,
        .ssi_pid = (uint32_t)info.si_pid,
        .ssi_uid = info.si_uid,
        .ssi_int = has_value ? info.si_value.sival_int : 0,
        .ssi_ptr = has_value ? (uintptr_t)info.si_value.sival_ptr : 0,
    };
    return true;
}

static ssize_t drop_agent_records(char *records, ssize_t size) {
    struct signalfd_siginfo record;
    if (size % (ssize_t)sizeof record != 0)
        return size;
    char *kept_end = records;
    for (char *next = records; next < records + size; next += sizeof record) {
        memcpy(&record, next, sizeof record);
        if (keep_record(&record))
            kept_end = (char *)memcpy(kept_end, &record, sizeof record) + sizeof record;
    }
    return kept_end - records;
}

ssize_t wrapper_read_signalfd(int fd, void *buffer, size_t size) {
    struct wait wait;
    BLOCKING_CALL_BEGIN_IN(&wait, WAIT_LISTENS, NEXT(read));
    ssize_t result;
    while ((result = NEXT(read)(fd, buffer, size)) > 0 &&
           (result = drop_agent_records(buffer, result)) == 0)
        continue;
    blocking_call_end(&wait);
    return result;
}
