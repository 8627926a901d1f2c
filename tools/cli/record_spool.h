/* The folder in which pieces wait when `xagent record --push` is given no file. Runs with the same
 * identity use the same folders, each one at a time, so a run finds what an earlier one has left.
 * It starts as {0}. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_RECORD_SPOOL_H
#define XAGENT_TOOLS_CLI_RECORD_SPOOL_H

#include <stdbool.h>
#include <stdint.h>

struct record_spool {
    char *folder; /* NULL unless it is claimed */
    char *pieces; /* a folder in that */
    char *link;   /* to `pieces`, for messages: no other user can follow it */
    char *state_path;
    int lock;
    bool is_from_earlier_run;
    bool is_for_any_user; /* who knows the name of `pieces` */
};

/* Says why if it fails. */
bool record_spool_claim(struct record_spool *spool, const char *identity);

/* Removes the folders and what they hold, unless it `stays`. */
void record_spool_release(struct record_spool *spool, bool stays);

#endif
