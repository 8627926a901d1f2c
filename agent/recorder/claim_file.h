/* Creates the file of a recording. The command uses it too. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_CLAIM_FILE_H
#define XAGENT_AGENT_RECORDER_CLAIM_FILE_H

#include <sys/types.h>

/* Creates a recording at `path`, for appending, and locks it as being written. A file that is
 * there is renamed to PATH.old. If another run is still writing it, or it cannot be moved aside,
 * `path` (of PATH_MAX bytes) is changed to one that holds `pid`. Symbolic links are never
 * followed. Returns a descriptor or -errno; -ENXIO means a pipe, socket or device. */
int claim_file(char *path, mode_t mode, pid_t pid);

#endif
