/* Holds a SIGURG of the host's for as long as the host believes that it has the signal blocked. The
 * signal is never really blocked, or samples would stop, so the kernel cannot hold it.
 *
 * There is room for one signal in each thread and one in the process. A held signal is handed over
 * when any SIGURG arrives at a place where the host accepts it: in a thread that has it unblocked,
 * in sigwait, or in a read from a signalfd. To make that happen the agent sends a signal of its
 * own, which is called a redelivery. Since any SIGURG will do, a redelivery may safely merge with a
 * sample's signal. Signal-safe. */
#ifndef XAGENT_AGENT_HOST_HELD_SIGNAL_H
#define XAGENT_AGENT_HOST_HELD_SIGNAL_H

#include "agent/host/host_thread.h"

/* In these three, a `thread` of NULL stands for the process alone. */
void held_signal_keep(struct host_thread *thread, const siginfo_t *info);
bool held_signal_exists(const struct host_thread *thread);
bool held_signal_take(struct host_thread *thread, siginfo_t *info);

void held_signal_discard_all(void);

/* To any thread. The caller has all signals blocked, so that the receiver never waits for code of
 * the host. */
void held_signal_redeliver(struct host_thread *thread);

/* A thread can take a held signal by itself before another's redelivery of it arrives. That would
 * make a signalfd readable with nothing to read, so a thread that is about to watch one waits. */
void held_signal_await_redelivery(const struct host_thread *thread);

/* With the signal really blocked, makes the real pending set what the host expects. */
void held_signal_before_exec(struct host_thread *thread);

#endif
