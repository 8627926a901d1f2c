/* The signal handler: every sample's way starts here. Signal-safe. */
#ifndef XAGENT_AGENT_HANDLER_H
#define XAGENT_AGENT_HANDLER_H

#include <signal.h>

void handler_on_signal(int number, siginfo_t *info, void *context);

#endif
