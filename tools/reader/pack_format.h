/* The packed records, which carry names, inline chains and lines inside a recording.
 * docs/format.md is the specification. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_PACK_FORMAT_H
#define XAGENT_TOOLS_READER_PACK_FORMAT_H

#include "tools/profile/profile.h"
#include "tools/symbols/symbols.h"

enum {
    PACK_RECORD_MODULE = FORMAT_RECORD_FIRST_PACKED,
    PACK_RECORD_STRING,
    PACK_RECORD_FUNCTION,
    PACK_RECORD_ADDRESS,
    PACK_RECORD_WARNING,
    PACK_RECORD_CANDIDATE,
};

enum { PACK_MODULE_FILE, PACK_MODULE_JIT, PACK_MODULE_KERNEL };
enum { PACK_FUNCTION_NAMED = 1, PACK_FUNCTION_INLINED = 2 };
enum { PACK_EPOCH = 1, PACK_MAX_FRAMES = 255 };
_Static_assert((int)SYMBOL_MAX_FRAMES <= PACK_MAX_FRAMES, "every chain must fit a record");

/* Starts as {0}; free `data.items` when done. */
struct pack_bytes {
    ARRAY(uint8_t) data;
};

void pack_put_bytes(struct pack_bytes *bytes, const void *data, size_t size);
void pack_put_number(struct pack_bytes *bytes, uint64_t number);
void pack_put_string(struct pack_bytes *bytes, const void *data, size_t size);

/* Starts a chunk that belongs to no process. */
void pack_put_chunk_header(struct pack_bytes *chunk, uint8_t version, uint64_t epoch,
                           uint64_t sequence);
/* Adds the chunk as an lz4 frame. Returns false if memory is short. */
bool pack_put_frame(struct pack_bytes *frames, const struct pack_bytes *chunk);

/* The bytes that stand for a module in any profile that has it. */
void pack_put_module_key(struct pack_bytes *bytes, const struct profile *profile,
                         const struct profile_module *module);

#endif
