/* The state file: how much of each piece a server has accepted.
 *
 * It is text, with one line of a fixed size for each piece. A line is rewritten in place and
 * synced, and none crosses a disk sector, so a crash leaves it old or new. The lines of pieces
 * that are gone are used again. It is locked until state_file_close.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_PUSH_STATE_FILE_H
#define XAGENT_TOOLS_PUSH_STATE_FILE_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/base/map.h"
#include "tools/base/memory.h"

/* Progress is counted in bytes and samples of the piece, not in uploads: where it is split depends
 * on its names, and those may differ after a restart. */
struct state_entry {
    uint64_t key;    /* a hash of the destination and the piece's first chunk */
    uint64_t folder; /* hashes, to tell whether the piece is still there; 0 keeps the entry */
    uint64_t name;
    uint64_t sent_bytes;    /* all samples up to here were accepted */
    uint64_t sending_bytes; /* from there to here, */
    uint64_t sent_samples;  /* this many were */
    uint64_t uploads;
};

struct state_file {
    const char *path;
    int descriptor;
    ARRAY(struct state_entry) entries;
};

/* The same in every run and on every machine. */
uint64_t state_file_hash(const char *text);
uint64_t state_file_hash_more(uint64_t hash, const void *bytes, size_t size);

/* Creates the file if need be. Says why if it fails. Call state_file_close either way. */
bool state_file_open(struct state_file *state, const char *path);

/* The entry with the key of `fresh`, or else a copy of `fresh`. It holds until the next call.
 * `present` has the (folder, name) of every piece in that folder. NULL, having said why, if a
 * piece's new name cannot be saved. */
struct state_entry *state_file_find(struct state_file *state, struct state_entry fresh,
                                    const struct map *present);

/* Says why if it fails. */
bool state_file_save(const struct state_file *state, const struct state_entry *entry);

void state_file_close(struct state_file *state);

#endif
