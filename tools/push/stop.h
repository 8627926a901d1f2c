/* Turns the first SIGINT or SIGTERM into a request to stop, so that an upload under way is finished
 * and noted. Not signal-safe. */
#ifndef XAGENT_TOOLS_PUSH_STOP_H
#define XAGENT_TOOLS_PUSH_STOP_H

#include <stdbool.h>

void stop_catch_signals(bool second_kills);
bool stop_is_requested(void);

/* Ends early on a request to stop, and then returns false. */
bool stop_sleep(double seconds);

#endif
