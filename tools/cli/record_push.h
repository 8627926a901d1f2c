/* `xagent record --push`: sets up rotation and a spool, keeps a pusher running beside the command,
 * and gives it a limited time after the command's end. Call the functions in their order here.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_RECORD_PUSH_H
#define XAGENT_TOOLS_CLI_RECORD_PUSH_H

#include "agent/shared/settings.h"
#include "tools/cli/child.h"
#include "tools/cli/record_pusher.h"
#include "tools/cli/record_spool.h"

#define RECORD_PUSH_DEFAULT_WAIT "5s"

/* It starts as {0}. The flags go straight into `wait` and `pusher`. */
struct record_push {
    const char *wait;
    struct record_pusher pusher;
    struct record_spool spool; /* not claimed if the user has named a file */
    struct record_ledger ledger;
    char *program_name;
    uint64_t wait_ns;
    uint64_t keep_bytes;
    int reports;
    uint64_t next_update_ns; /* these three are on CLOCK_MONOTONIC */
    uint64_t next_restart_ns;
    uint64_t next_warning_ns;
    uint64_t drops_told;
    bool is_quiet;
    bool recording_goes_on;
};

static inline bool record_push_is_wanted(const struct record_push *push) {
    return push->pusher.url != NULL || push->pusher.otlp_url != NULL;
}

/* Before the settings are read, and also without --push. Wrong usage ends the process. */
void record_push_check_flags(struct record_push *push);

/* Completes the settings and their variables. Says why if it fails. */
bool record_push_prepare(struct record_push *push, struct settings *settings, const char *program);

/* Between child_fork and child_run. Returns an exit status, and says why unless that is 0. */
int record_push_start(struct record_push *push, const char *path, struct child *child);

/* Once the command's end is in the recording. Says what was not sent. */
void record_push_finish(struct record_push *push, bool recording_goes_on);

/* At any time, and also without --push. The spool stays if it may still be needed. */
void record_push_close(struct record_push *push);

#endif
