/* Tells who is writing a recording, from its lock and from /proc. Not signal-safe. */
#ifndef XAGENT_TOOLS_LIVE_WRITERS_H
#define XAGENT_TOOLS_LIVE_WRITERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "tools/base/memory.h"

/* A process that can be seen from here. */
struct process_entry {
    pid_t pid;
    pid_t parent;
    pid_t own_pid; /* in its own namespace, as its recording has it */
    char name[64]; /* raw */
};

struct process_list {
    struct process_entry *items;
    size_t count;
    size_t capacity;
};

/* Whether it is a regular file that begins with a chunk. */
bool writers_is_recording(const char *path);

/* Whether any process, seen from here or not, holds a writer's lock on the file. */
bool writers_are_there(const char *path);

/* The caller frees its items. */
struct process_list writers_list_processes(void);

/* Calls `visit` with the /proc path of each descriptor that the process has open for writing alone,
 * until that returns true. Returns 1 then, else 0, or -1 with errno set if it cannot look. */
int writers_visit_files(pid_t pid, bool (*visit)(void *context, const char *path), void *context);

#endif
