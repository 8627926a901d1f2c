/* Opens paths that come from a recording or a binary, and so may name anything. The caller frees
 * the strings that these return. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_PATHS_H
#define XAGENT_TOOLS_SYMBOLS_PATHS_H

#include <stdint.h>
#include <sys/stat.h>

/* Where `path` leads for a process whose root is `sysroot`: neither an absolute symbolic link nor
 * `..` gets out of it. With a NULL sysroot, a copy of `path`. */
char *path_in_sysroot(const char *sysroot, const char *path);

/* A descriptor for reading, or -1 and the reason in `*problem`, which is NULL if the file does not
 * exist. Opens regular files only: a FIFO would block, and opening a device can act on it. */
int path_open_regular(const char *path, struct stat *status, const char **problem);

uint64_t path_modified_ns(const struct stat *status);

/* `name` as seen from `directory` (which may be NULL), without `.` and `..` where possible. */
char *path_of_source(const char *directory, const char *name);

char *path_directory(const char *path);

#endif
