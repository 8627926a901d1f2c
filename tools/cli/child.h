/* Runs the command that `xagent record` profiles. It is forked first and let go later, so that its
 * pid can name the recording, and a refusal still comes before it starts. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_CHILD_H
#define XAGENT_TOOLS_CLI_CHILD_H

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

enum { STATUS_SIGNALLED = 128 }; /* plus the signal's number */

/* Work that goes on beside the command. All 0 if there is none. */
struct child_companion {
    void *context;
    void (*tend)(void *context);                          /* at least once a second */
    void (*on_end)(void *context, pid_t pid, int status); /* of any other child process */
};

struct child {
    pid_t pid;
    int gate;
    struct child_companion companion;
    bool was_killed;     /* these two once it has run */
    struct rusage usage; /* with the descendants that were waited for */
};

/* The command gets no variable whose name starts with `hidden_prefix`, unless that is NULL. Says
 * why if it fails. */
bool child_fork(struct child *child, const char *path, const char *const *words,
                const char *hidden_prefix);

void child_cancel(const struct child *child);

/* Starts it with one more variable, "NAME=VALUE" or "", and passes on the signals that ask a
 * program to end or to reload. With a companion those stay blocked afterwards. Returns its exit
 * status as a shell would give it. */
int child_run(struct child *child, const char *variable);

#endif
