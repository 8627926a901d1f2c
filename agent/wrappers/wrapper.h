/* What the wrappers of libc's functions share. A wrapper is as signal-safe as what it wraps, and
 * only passes the call on until the agent has started.
 *
 * tests/e2e/exported_symbols.txt lists them all. The forms that _FILE_OFFSET_BITS=64 and
 * _FORTIFY_SOURCE select are wrapped too. Aliases such as __read are not, as they exist to get past
 * wrappers. */
#ifndef XAGENT_AGENT_WRAPPERS_WRAPPER_H
#define XAGENT_AGENT_WRAPPERS_WRAPPER_H

#include <errno.h>
#include <sys/types.h>

#include "agent/base/installed.h"
#include "agent/base/next.h"
#include "agent/blocking_call.h"
#include "agent/host/host_action.h"
#include "agent/host/host_mask.h"

/* libc keeps signals 32 and 33 for itself, and out of every mask. */
#define LIBC_SIGNALS (SIGNAL_BIT(32) | SIGNAL_BIT(33))

/* From the kernel's convention to libc's. */
static inline long wrapper_result(long result) {
    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}

/* For syscall(), which must take the same care as these wrappers. They return 0 or -errno. */
long wrapper_close(int fd);
long wrapper_close_range(unsigned first, unsigned last, unsigned flags);
void wrapper_free_number(int fd);

size_t wrapper_stack_size_of(const pthread_attr_t *attributes);

/* sigaltstack, with a raw result. False if the call is libc's to make. */
bool wrapper_change_signal_stack(const stack_t *stack, stack_t *old, long *result);
void wrapper_note_thread_name(pthread_t handle, const char *name);

/* Whether clone(2) with these flags makes a process that is like a forked one. */
bool wrapper_is_fork(unsigned long flags);

/* Signalfds that include the agent's signal. */
bool wrapper_has_signalfd(void);
bool wrapper_is_signalfd(int fd);
int wrapper_note_descriptor(int fd, bool is_signalfd); /* returns `fd`, which may be -1 */
void wrapper_forget_signalfds(unsigned first, unsigned last);
ssize_t wrapper_read_signalfd(int fd, void *buffer, size_t size);

/* Defines a wrapper for a blocking call. `may_block` is evaluated only if waits are watched. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own */
#define WRAP_WAIT(type, name, parameters, arguments) \
    WRAP_WAIT_VERSION(type, name, NULL, parameters, arguments)
#define WRAP_WAIT_VERSION(type, name, version, parameters, arguments) \
    WRAP_WAIT_IF(true, type, name, version, parameters, arguments)
#define WRAP_WAIT_IF(may_block, type, name, version, parameters, arguments) \
    EXPORT type name parameters {                                           \
        __typeof__(&(name)) call = NEXT_VERSION(name, version);             \
        if (blocking_call_announce() && (may_block)) {                      \
            struct wait wait;                                               \
            BLOCKING_CALL_BEGIN_IN(&wait, WAIT_PLAIN, call);                \
            type result = call arguments;                                   \
            blocking_call_end(&wait);                                       \
            return result;                                                  \
        }                                                                   \
        return call arguments;                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
