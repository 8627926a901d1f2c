/* The state file: how much of each piece a server has accepted.
 *
 * It is text, with one line of a fixed size for each piece. A line is rewritten in place and
 * synced, and none crosses a disk sector, so a crash leaves it old or new. The lines of pieces
 * that are gone are used again. A ledger holds a lock on its file until ledger_close.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_PUSH_LEDGER_H
#define XAGENT_TOOLS_PUSH_LEDGER_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/base/map.h"
#include "tools/base/memory.h"

/* Progress is counted in bytes and samples of the piece, not in uploads: where it is split depends
 * on its names, and those may differ after a restart. */
struct ledger_entry {
    uint64_t key;    /* a hash of the destination and the piece's first chunk */
    uint64_t folder; /* hashes, to tell whether the piece is still there; 0 keeps the entry */
    uint64_t name;
    uint64_t sent_bytes;    /* all samples up to here were accepted */
    uint64_t sending_bytes; /* from there to here, */
    uint64_t sent_samples;  /* this many were */
    uint64_t uploads;
};

struct ledger {
    const char *path;
    int descriptor;
    ARRAY(struct ledger_entry) entries;
};

/* The same in every run and on every machine. */
uint64_t ledger_hash(const char *text);
uint64_t ledger_hash_more(uint64_t hash, const void *bytes, size_t size);

/* Creates the file if need be. Says why if it fails. Call ledger_close either way. */
bool ledger_open(struct ledger *ledger, const char *path);

/* The entry with the key of `fresh`, or else a copy of `fresh`. It holds until the next call.
 * `present` has the (folder, name) of every piece in that folder. NULL, having said why, if a
 * piece's new name cannot be saved. */
struct ledger_entry *ledger_find(struct ledger *ledger, struct ledger_entry fresh,
                                 const struct map *present);

/* Says why if it fails. */
bool ledger_save(const struct ledger *ledger, const struct ledger_entry *entry);

void ledger_close(struct ledger *ledger);

#endif
