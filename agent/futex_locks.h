/* Locks that reach the agent only as futex calls, through syscall(): those of Rust. A wait on the
 * lock's word is a wait for the lock, and whoever wakes that word has held it. Signal-safe. */
#ifndef XAGENT_AGENT_FUTEX_LOCKS_H
#define XAGENT_AGENT_FUTEX_LOCKS_H

#include "agent/sources/lock/contention.h"

/* Makes the call, whatever it is for, with the result and errno of syscall(). It needs
 * contention_is_watched. `caller` is the wrapper's return address. */
long futex_locks_call(const long *arguments, void *caller);

#endif
