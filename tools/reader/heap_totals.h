/* Sums up the heaps of all processes, once their records are read. For reader/ only.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_HEAP_TOTALS_H
#define XAGENT_TOOLS_READER_HEAP_TOTALS_H

#include "tools/reader/heap.h"
#include "tools/reader/presences.h"

/* Completes the samples and sets the profile's `heap`. Returns true if the profile is that of the
 * peak: `heap` is then ready to read the same records again, after which this is called again. */
bool heap_totals_finish(struct heap *heap, struct builder *builder, struct presences *presences);

#endif
