/* What has become of each piece of `xagent record --push`: it is sent, it waits, or the agent has
 * dropped it to stay within the cap. The pusher cannot tell, as pieces come and go while it waits
 * for a server. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_RECORD_LEDGER_H
#define XAGENT_TOOLS_CLI_RECORD_LEDGER_H

#include "tools/push/folder.h"

/* From the pusher, through a pipe. */
struct ledger_report {
    uint64_t number;
    uint64_t sent_bytes;
    uint64_t given_up_bytes;
    uint64_t is_in_hand; /* it may still arrive, even if its file goes */
};

struct ledger_entry {
    uint64_t number;
    uint64_t size; /* when last seen; UINT64_MAX if it never was */
    uint64_t sent_bytes;
    uint64_t given_up_bytes; /* its size when it failed in a way that no retry mends */
    uint64_t modified_ns;
    bool is_there;
};

struct record_ledger {
    char *folder;
    char *stem; /* of the pieces' names */
    uint64_t highest;
    uint64_t in_hand;
    ARRAY(struct ledger_entry) entries; /* by number */
    uint64_t sent;                      /* these three count pieces */
    uint64_t waiting;
    uint64_t dropped;
    uint64_t last_dropped_ns; /* when the latest of those was last written; 0 if unknown */
};

/* `path` is the recording's, without a number. */
void record_ledger_open(struct record_ledger *ledger, const char *path, bool counts_earlier_pieces);

/* 0 for a file of another recording. */
uint64_t record_ledger_number(const struct record_ledger *ledger, const struct piece *piece);

/* Whether a pusher of this run has given it up, and it has not grown since. */
bool record_ledger_is_given_up(const struct record_ledger *ledger, const struct piece *piece);

/* Looks at the folder, and reads what has come through `reports`, which must not block. */
void record_ledger_update(struct record_ledger *ledger, int reports, bool has_pusher,
                          bool deletes_sent_pieces);

void record_ledger_close(struct record_ledger *ledger);

#endif
