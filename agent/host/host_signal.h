/* Gives the host its own SIGURG, as if the agent were absent. Signal-safe. */
#ifndef XAGENT_AGENT_HOST_HOST_SIGNAL_H
#define XAGENT_AGENT_HOST_HOST_SIGNAL_H

#include <stdatomic.h>

#include "agent/base/arch.h"
#include "agent/sources/cpu/clock.h"

enum pending_state { PENDING_EMPTY, PENDING_BUSY, PENDING_FULL };

/* A signal that the agent holds for the host. As in the kernel, a second merges with it. */
struct pending_signal {
    _Atomic enum pending_state state;
    siginfo_t info;
};

/* The end of every run of the handler. `thread` may be NULL, here and below. */
struct arch_jump host_signal_deliver(struct thread *thread, siginfo_t *info, ucontext_t *context,
                                     uintptr_t frame, bool is_hosts);

bool host_signal_is_pending(const struct thread *thread);
bool host_signal_take_pending(struct thread *thread, siginfo_t *info);
void host_signal_discard_pending(void);

/* Queues one of the agent's own signals. */
void host_signal_send(const struct thread *thread, enum signal_source source);

/* A thread can take a held signal by itself before another's nudge for it arrives. That nudge would
 * make a signalfd readable with nothing to read, so a thread that is about to watch one waits. */
void host_signal_await_nudges(const struct thread *thread);

/* As tgkill. Sent for real, the host's signal could merge with one of the agent's, and be lost. */
void host_signal_kill_thread(struct thread *thread);

/* With the signal really blocked, makes the real pending set what the host expects. */
void host_signal_before_exec(struct thread *thread);

#endif
