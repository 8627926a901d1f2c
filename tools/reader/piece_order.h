/* Puts the pieces of a rotating recording in the order in which they were written, however they
 * were named: a block that is read after its free would look like a leak. For reader/ only.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_PIECE_ORDER_H
#define XAGENT_TOOLS_READER_PIECE_ORDER_H

#include "tools/reader/recording.h"

/* Returns the indexes of the surveyed recordings, which the caller frees. One moves ahead only if a
 * process goes on from it into one that was named before it. */
size_t *piece_order_find(const struct recording *recordings, size_t count);

#endif
