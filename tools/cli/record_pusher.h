/* The process that sends for `xagent record --push`. It is `xagent push`, and so takes and checks
 * the same settings. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_RECORD_PUSHER_H
#define XAGENT_TOOLS_CLI_RECORD_PUSHER_H

#include <sys/types.h>

#include "tools/base/string_list.h"
#include "tools/cli/record_ledger.h"

/* The caller fills in all but `pid`, and owns what it points to. */
struct record_pusher {
    const char *url; /* Pyroscope's, or else */
    const char *otlp_url;
    const char *service; /* NULL unless it was given */
    const char *default_service;
    struct string_list options; /* NAME or NAME=VALUE */
    const char *state_path;     /* NULL for the usual one */
    const char *folder;
    const struct record_ledger *ledger;
    uint64_t rotate_ns;
    int reports; /* where it writes each struct ledger_report */
    pid_t pid;   /* 0 while there is none */
};

/* It watches the folder until SIGTERM, and leaves the newest piece to the last one. Waits until it
 * has checked its settings, and returns an exit status. Unless that is 0, it has said why and
 * ended. `foreign_fd` is closed in it. */
int record_pusher_start(struct record_pusher *pusher, int foreign_fd);

/* These do not wait. The second sends all that is there, with retries, and ends. */
void record_pusher_restart(struct record_pusher *pusher);
void record_pusher_start_last(struct record_pusher *pusher);

#endif
