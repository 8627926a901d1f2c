/* Adds to a recording what its agent cannot know: when the command was killed, and all the CPU time
 * that it used. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_RECORD_END_H
#define XAGENT_TOOLS_CLI_RECORD_END_H

#include "tools/profile/profile.h"

struct record_end {
    uint64_t pid;
    uint64_t killed_ns; /* on the monotonic clock; 0 if no signal ended the command */
    struct profile_command command;
};

/* `version` is that of the file's format. Warns if it fails. */
void record_end_append(const struct record_end *end, const char *path, uint8_t version);

#endif
