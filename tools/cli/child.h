/* Runs the command that `xagent record` profiles. It is forked first and let go later, so that its
 * pid can name the recording, and a refusal still comes before it starts. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_CHILD_H
#define XAGENT_TOOLS_CLI_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

enum { STATUS_SIGNALLED = 128 }; /* plus the signal's number */

struct child {
    pid_t pid;
    int gate;
    bool was_killed; /* once it has run */
};

/* Says why if it fails. */
bool child_fork(struct child *child, const char *path, const char *const *words);

void child_cancel(const struct child *child);

/* Starts it with one more variable, "NAME=VALUE" or "", and passes on the signals that ask a
 * program to end. Returns its exit status as a shell would give it. */
int child_run(struct child *child, const char *variable);

#endif
