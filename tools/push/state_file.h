/* The state file: how much of each piece a server has accepted.
 *
 * It is text, with one line of a fixed size for each event of a piece. A line is rewritten in place
 * and synced, and none crosses a disk sector, so a crash leaves it old or new. The lines of pieces
 * that are gone are used again. It is locked until state_file_close.
 * Not signal-safe.
 *
 * A piece is known by its content, so a copy or a packed copy is not sent again, and a piece
 * that has grown has only its new samples sent. Each server, tenant and service has its own
 * lines. An upload is sent twice if the answer never came, or if push was killed before noting
 * it; the repeat has the same time and content. */
#ifndef XAGENT_TOOLS_PUSH_STATE_FILE_H
#define XAGENT_TOOLS_PUSH_STATE_FILE_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/base/map.h"
#include "tools/base/memory.h"

/* Progress is counted in bytes, windows and samples of the piece, not in uploads: where a window is
 * split depends on its names, and those may differ after a restart. */
struct state_entry {
    uint64_t key;    /* a hash of the destination, the piece's first chunk and the event */
    uint64_t folder; /* hashes, to tell whether the piece is still there; 0 keeps the entry */
    uint64_t name;
    uint64_t sent_bytes;    /* all samples up to here were accepted */
    uint64_t sending_bytes; /* from there to here, all windows before this one were, */
    uint32_t window;        /* which is 0 if those bytes are not cut into windows */
    uint32_t uploads;       /* this many uploads of the window were, */
    uint64_t sent_samples;  /* with this many samples */
    bool ends_file;         /* those bytes are sent with the waits that never ended */
    bool has_ended;         /* earlier bytes were sent with them */
};

struct state_file {
    const char *path;
    int descriptor;
    ARRAY(struct state_entry) entries;
    struct map places;  /* by key */
    struct map present; /* by folder and name */
    size_t searched;    /* no entry before this one is of a piece that is gone */
};

/* The same in every run and on every machine. */
uint64_t state_file_hash(const char *text);
uint64_t state_file_hash_more(uint64_t hash, const void *bytes, size_t size);

/* Creates the file if need be. Says why if it fails. Call state_file_close either way. */
bool state_file_open(struct state_file *state, const char *path);

/* After each scan of the folder: forgets which pieces are there, to be told of each anew. */
void state_file_forget_present(struct state_file *state);
void state_file_note_present(struct state_file *state, uint64_t folder, uint64_t name);

/* The entry with the key of `fresh`, or else a copy of `fresh`. It holds until the next call.
 * NULL, having said why, if a piece's new name cannot be saved. */
struct state_entry *state_file_find(struct state_file *state, struct state_entry fresh);

/* Says why if it fails. */
bool state_file_save(const struct state_file *state, const struct state_entry *entry);

void state_file_close(struct state_file *state);

#endif
