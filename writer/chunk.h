/* The bytes of one chunk, and the lz4 frame made of them. For one thread at a time; signal-safe.
 * Nothing here checks for room: the writer does so before each record. */
#ifndef XAGENT_WRITER_CHUNK_H
#define XAGENT_WRITER_CHUNK_H

#include <lz4.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CHUNK_CAPACITY = 128 << 10,
    CHUNK_FRAME_OVERHEAD = 19,
    CHUNK_MAX_NUMBER_SIZE = 10,
};

struct chunk {
    size_t size;
    uint8_t bytes[CHUNK_CAPACITY];
    uint8_t frame[CHUNK_CAPACITY + CHUNK_FRAME_OVERHEAD];
    LZ4_stream_t compressor;
};

static inline void chunk_put_byte(struct chunk *chunk, uint8_t byte) {
    chunk->bytes[chunk->size++] = byte;
}

static inline void chunk_put_number(struct chunk *chunk, uint64_t number) {
    uint8_t *out = chunk->bytes + chunk->size;
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    chunk->size = (size_t)(out - chunk->bytes);
}

void chunk_put_bytes(struct chunk *chunk, const void *bytes, size_t size);
void chunk_put_string(struct chunk *chunk, const void *bytes, size_t size);

/* chunk_end_record takes what chunk_begin_record returned, and fills in the body's size. */
size_t chunk_begin_record(struct chunk *chunk, uint8_t kind);
void chunk_end_record(struct chunk *chunk, size_t body_start);

/* Fills `frame`, and returns its size. */
size_t chunk_compress(struct chunk *chunk);

#endif
