/* Gives the host its own SIGURG, as if the agent were absent: its action, its masks, sigpending,
 * sigwait, sigsuspend and a signalfd all behave as usual. The agent uses no other signal, so
 * SIGPROF, ITIMER_PROF and the real-time signals are the host's alone. Signal-safe.
 *
 * These differences remain:
 * - The first SIGURG from outside can interrupt a wait although the host ignores it.
 * - Children of posix_spawn and system do not inherit an ignored SIGURG.
 * - A signalfd can miss the signal if it was inherited across exec, was copied by fcntl or a raw
 *   call, or is the ninth that listens for it.
 * - If setcontext or swapcontext restores a mask that differs from the present one only in SIGURG,
 *   the host's SIGURG stays blocked or unblocked as it was. */
#ifndef XAGENT_AGENT_HOST_HOST_SIGNAL_H
#define XAGENT_AGENT_HOST_HOST_SIGNAL_H

#include "agent/host/host_thread.h"

/* The end of every run of the handler. `thread` may be NULL. */
struct arch_jump host_signal_deliver(struct host_thread *thread, siginfo_t *info,
                                     ucontext_t *context, uintptr_t frame, bool is_hosts);

/* As tgkill. Sent for real, the host's signal could merge with one of the agent's, and be lost. */
void host_signal_kill_thread(struct host_thread *thread);

#endif
