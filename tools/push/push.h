/* Sends each finished recording of a folder once, across restarts. Not signal-safe.
 *
 * A piece whose retries have run out, or that the server refuses, is put aside. A watcher keeps
 * trying those in turn, with growing pauses, and tries an unreadable piece again when the file
 * changes. Without `watch` they are left for the next run, and running out of retries ends this
 * run, except after a 429 without Retry-After, which may concern one piece alone. On SIGINT or
 * SIGTERM, a watcher sends what is finished by then, without retries, and names what is not. */
#ifndef XAGENT_TOOLS_PUSH_PUSH_H
#define XAGENT_TOOLS_PUSH_PUSH_H

#include "tools/push/destination.h"
#include "tools/push/supervisor.h"
#include "tools/reader/load.h"

struct push_options {
    const char *path;       /* a folder, or one recording */
    const char *state_path; /* NULL for a file beside the recordings */
    uint64_t most_retries;  /* of one upload */
    bool watch;             /* until SIGINT or SIGTERM */
    struct load_options loading;
    const struct push_supervisor *supervisor; /* may be NULL */
};

/* Whether all that was finished has been accepted. Says why if not. */
bool push_run(struct destination *destination, const struct push_options *options);

#endif
