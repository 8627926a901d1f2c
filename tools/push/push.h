/* Sends each finished recording of a folder once, across restarts. Not signal-safe. */
#ifndef XAGENT_TOOLS_PUSH_PUSH_H
#define XAGENT_TOOLS_PUSH_PUSH_H

#include "tools/push/pyroscope.h"
#include "tools/reader/load.h"

struct push_options {
    const char *path;       /* a folder, or one recording */
    const char *state_path; /* NULL for a file beside the recordings */
    const char *service;
    const char *tenant; /* may be NULL */
    bool watch;         /* until SIGINT or SIGTERM */
    struct load_options loading;
};

/* Whether all that was finished has been accepted. Says why if not. */
bool push_run(struct pyroscope *server, const struct push_options *options);

#endif
