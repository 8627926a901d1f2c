/* Finds the files that a user means by a pid, a recording, the path given to -o, or a folder.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_LIVE_HANDLE_H
#define XAGENT_TOOLS_LIVE_HANDLE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include "tools/base/memory.h"

#define HANDLE_HELP                                                                \
    "PID is that of a recorded process, or of `xagent record` itself. FILE is a\n" \
    "recording or the path given to -o. FOLDER stands for all recordings in it.\n"

/* The files of one folder that go by a name, or belong to a run. More may come. */
struct handle {
    char *folder;
    char *name;      /* a pattern for fnmatch, which also stands for its pieces; may be NULL */
    uint64_t run;    /* 0 for none */
    pid_t recorder;  /* the run is the one that this `xagent record` starts; 0 for none */
    time_t earliest; /* the files of that run are not older */
};

enum handle_match { HANDLE_NO, HANDLE_YES, HANDLE_NOT_YET_KNOWN };

struct handle_files {
    char **items;
    size_t count;
    size_t capacity;
};

/* Says why if it fails. Call handle_free either way. */
bool handle_resolve(struct handle *handle, const char *text);

/* For a recording to `output` that this process is about to begin. */
void handle_await(struct handle *handle, const char *output, pid_t recorder);

/* `name` is an entry of the handle's folder. */
enum handle_match handle_match(struct handle *handle, const char *name);

/* The caller frees it. */
char *handle_path(const struct handle *handle, const char *name);

/* The paths of the files that a process is writing, with the pieces of a recording in order. */
struct handle_files handle_list_live(struct handle *handle);
void handle_files_free(struct handle_files *files);

void handle_free(struct handle *handle);

#endif
