/* The recordings in a folder, and which of them are finished. A listing starts as {0} and owns its
 * pieces until folder_free. Not signal-safe.
 *
 * A piece is finished when no writer holds it, or when a later piece exists and it has not
 * changed for 2 seconds. */
#ifndef XAGENT_TOOLS_PUSH_FOLDER_H
#define XAGENT_TOOLS_PUSH_FOLDER_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/base/memory.h"

struct piece {
    char *path;
    uint64_t inode;
    uint64_t size;
    uint64_t modified_ns;
    uint64_t changed_ns; /* also by chmod */
    bool has_successor;  /* a piece of the same recording has a higher number */
    bool is_closed;      /* no writer holds it; set by folder_piece_is_finished */
    bool is_due;         /* set by a caller for whom it counts as finished in any case */
    /* For the caller. The first is cleared when the file changes, the second when it grows. */
    bool is_settled;
    bool was_sent;
    uint64_t turn; /* in the queue of those to try again, from 1; else 0 */
};

struct folder_listing {
    ARRAY(struct piece) pieces; /* in natural order */
    bool is_quiet;              /* of pieces that have gone unsent */
};

/* *.xag, unless hidden. */
bool folder_is_piece_name(const char *name);

/* Lists the regular files with such names, and the one named `also` unless that is NULL. Pieces
 * that were listed before keep their marks; one that has gone unsent gets a warning. Says why if it
 * fails. */
bool folder_scan(struct folder_listing *listing, const char *folder, const char *also);

/* Brings a piece's size and times up to date. */
void folder_look_again(struct piece *piece);

/* No writer holds it, or the writers have moved on and left it alone for a while. If so, its size
 * includes their last write. */
bool folder_piece_is_finished(struct piece *piece, int descriptor);

void folder_free(struct folder_listing *listing);

#endif
