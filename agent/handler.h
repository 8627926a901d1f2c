/* The signal handler: every sample's way starts here. Signal-safe.
 *
 * It allocates nothing, takes no lock of the host's, and keeps errno. Outside the agent it calls
 * only __errno_location, _dl_find_object, the vDSO's clock and the private libunwind. The last
 * three are called through pointers, which test_signal_safety.py does not follow. */
#ifndef XAGENT_AGENT_HANDLER_H
#define XAGENT_AGENT_HANDLER_H

#include <signal.h>

void handler_on_signal(int number, siginfo_t *info, void *context);

#endif
