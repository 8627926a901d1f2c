/* Turns the names of a profile's addresses into lz4 frames of packed records. A writer starts as
 * {0}. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_PACK_WRITER_H
#define XAGENT_TOOLS_READER_PACK_WRITER_H

#include "tools/reader/pack_format.h"
#include "tools/reader/symbolize.h"

struct pack_writer {
    struct pack_bytes frames; /* the result; free it when done */
    uint8_t version;          /* that its chunks say; set it first */

    bool failed;
    uint64_t sequence;
    struct pack_bytes chunk;
    struct pack_bytes body;
    /* Of the current group. */
    struct intern_table strings;
    struct intern_table functions;
    uint64_t address;
};

void pack_writer_add(struct pack_writer *writer, const struct profile *profile,
                     const struct module_names *names);

/* Completes `frames`, and frees all else. False if lz4 ran out of memory. */
bool pack_writer_finish(struct pack_writer *writer);

#endif
