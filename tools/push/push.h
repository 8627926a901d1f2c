/* Sends each finished recording of a folder once, across restarts. Not signal-safe. */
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
