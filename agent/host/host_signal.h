/* Gives the host its own SIGURG, as if the agent were absent. Signal-safe. */
#ifndef XAGENT_AGENT_HOST_HOST_SIGNAL_H
#define XAGENT_AGENT_HOST_HOST_SIGNAL_H

#include "agent/host/host_thread.h"

/* The end of every run of the handler. `thread` may be NULL. */
struct arch_jump host_signal_deliver(struct host_thread *thread, siginfo_t *info,
                                     ucontext_t *context, uintptr_t frame, bool is_hosts);

/* As tgkill. Sent for real, the host's signal could merge with one of the agent's, and be lost. */
void host_signal_kill_thread(struct host_thread *thread);

#endif
