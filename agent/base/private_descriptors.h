/* A new descriptor takes the lowest free number, which another thread may be counting on, even if
 * it is closed at once. So in a process with several threads, a task with a table of its own does
 * such work while the caller waits. It lives some microseconds. Signal-safe. */
#ifndef XAGENT_AGENT_BASE_PRIVATE_DESCRIPTORS_H
#define XAGENT_AGENT_BASE_PRIVATE_DESCRIPTORS_H

#include <stdbool.h>
#include <stddef.h>

/* The caller has all signals blocked. The function gets 3.5 KiB of stack, uses no thread-local
 * data, and closes what it opens. It runs in the caller if that `is_alone`, or if no task can be
 * had. */
void private_descriptors_call(void (*function)(void *), void *argument, bool is_alone);

/* Reads the start of a file in that way, as a string. That is empty after an error. */
void private_descriptors_read(const char *path, char *text, size_t capacity, bool is_alone);

/* How often this thread has blocked to wait for such a task. */
extern __thread long private_descriptors_switches;

#endif
