/* The files of one `xagent record`: checked or created before the command starts, and summed up
 * after it. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_RECORD_OUTPUT_H
#define XAGENT_TOOLS_CLI_RECORD_OUTPUT_H

#include <glob.h>

#include "agent/shared/session.h"
#include "tools/cli/child.h"
#include "tools/cli/record_jit.h"
#include "tools/cli/record_names.h"

struct record_output {
    struct session session;
    struct record_jit jit;
    int fd; /* holds the lock on a single file; -1 if the agent creates the files */
    char path[PATH_MAX];
    char variable[SESSION_TEXT_SIZE]; /* tells the agent, as NAME=VALUE */
    /* From record_output_close on. */
    char pattern[2 * PATH_MAX];
    glob_t found;
    struct string_list files;
    bool goes_on; /* the command has left processes that still write */
};

/* Says why if the recording cannot be written. */
bool record_output_prepare(struct record_output *output, const struct settings *settings,
                           const struct session_names *names);

enum record_result { RECORD_DONE, RECORD_NOTHING, RECORD_FAILED };

/* Call it as soon as the command has ended. */
enum record_result record_output_close(struct record_output *output, const struct child *child,
                                       const struct settings *settings);

/* Keeps the names in the files that were closed, and frees their list. Says why if it fails. */
bool record_output_finish(struct record_output *output, const struct settings *settings,
                          enum record_names names, bool sums_up);

#endif
