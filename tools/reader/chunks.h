/* Streams the intact chunks of a recording, and steps over whatever lies between them.
 * A reader owns its buffers, but not the descriptor. Not signal-safe.
 *
 * A writer that is killed, or whose disk fills, may leave a torn frame, and other processes may
 * append whole frames after it. A gap in an epoch's sequence numbers shows that chunks were
 * lost. Each chunk's first stack id keeps the later ids right; a stack that descends from a lost
 * id has lost its outer frames. The limits of the format are checked before anything is
 * allocated. */
#ifndef XAGENT_TOOLS_READER_CHUNKS_H
#define XAGENT_TOOLS_READER_CHUNKS_H

#include "tools/reader/cursor.h"

#define CHUNK_FRAME_MAGIC "\x04\x22\x4d\x18"
enum { CHUNK_FRAME_MAGIC_SIZE = 4 };

struct chunk {
    unsigned version;
    uint64_t image;
    uint64_t epoch;
    uint64_t sequence;
    uint64_t first_stack;
    struct cursor records; /* valid until the next chunk is read */
};

struct chunk_reader {
    uint64_t offset;        /* where the next chunk is sought */
    uint64_t damaged_bytes; /* stepped over */
    uint64_t torn_bytes;    /* of a last frame that the file ends in; not in damaged_bytes */
    unsigned newer_version; /* of chunks that were stepped over for being too new; else 0 */
    int error;              /* errno of a read that failed */

    int descriptor;
    uint64_t size;
    bool may_grow;
    uint64_t wasted_bytes;
    struct LZ4F_dctx_s *decoder;
    uint8_t *content;
    uint8_t *window;
    uint64_t window_offset;
    size_t window_size;
};

/* Reads only the first `size` bytes, so a file that is still growing reads the same twice. */
void chunk_reader_start(struct chunk_reader *reader, int descriptor, uint64_t size);
/* Goes on from where a freed reader stopped, or starts one that is {0}. If the file may grow past
 * `size`, a frame that `size` cuts is neither torn nor damaged: the reader stops before it. */
void chunk_reader_resume(struct chunk_reader *reader, int descriptor, uint64_t size, bool may_grow);
bool chunk_reader_next(struct chunk_reader *reader, struct chunk *chunk);
/* The counts stay readable. */
void chunk_reader_free(struct chunk_reader *reader);

#endif
