/* A new descriptor takes the lowest free number, which another thread may be counting on, even if
 * it is closed at once. So in a process with several threads, a task with a table of its own does
 * such work while the caller waits. It lives some microseconds. Signal-safe. */
#ifndef XAGENT_AGENT_BASE_PRIVATE_DESCRIPTORS_H
#define XAGENT_AGENT_BASE_PRIVATE_DESCRIPTORS_H

#include <stdbool.h>

/* The caller has all signals blocked. The function gets 3.5 KiB of stack, uses no thread-local
 * data, and closes what it opens. It runs in the caller if that `is_alone`, or if no task can be
 * had. */
void private_descriptors_call(void (*function)(void *), void *argument, bool is_alone);

#endif
