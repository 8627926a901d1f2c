/* liblz4's frame API allocates, so the frame around its one block is laid out here. */
#include "writer/chunk.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "writer/format.h"

enum {
    LZ4_FLAGS = 0x64,      /* version 1, independent blocks, a content checksum */
    LZ4_BLOCK_SIZE = 0x50, /* blocks of at most 256 KiB */
    LZ4_HEADER_SIZE = 7,
    SMALLEST_COMPRESSED_SIZE = 256, /* less gains nothing, and clearing lz4's table takes time */
};
#define LZ4_BLOCK_IS_STORED UINT32_C(0x80000000)

static uint8_t *put_word(uint8_t *out, uint32_t word) {
    for (int shift = 0; shift < 32; shift += 8)
        *out++ = (uint8_t)(word >> shift);
    return out;
}

void chunk_put_bytes(struct chunk *chunk, const void *bytes, size_t size) {
    if (size > 0)
        memcpy(chunk->bytes + chunk->size, bytes, size);
    chunk->size += size;
}

void chunk_put_string(struct chunk *chunk, const void *bytes, size_t size) {
    chunk_put_number(chunk, size);
    chunk_put_bytes(chunk, bytes, size);
}

size_t chunk_begin_record(struct chunk *chunk, uint8_t kind) {
    chunk_put_byte(chunk, kind);
    chunk_put_byte(chunk, 0);
    return chunk->size;
}

void chunk_end_record(struct chunk *chunk, size_t body_start) {
    size_t body_size = chunk->size - body_start;
    size_t extra_size_bytes = 0;
    for (size_t rest = body_size >> 7; rest > 0; rest >>= 7)
        extra_size_bytes++;
    if (extra_size_bytes > 0)
        memmove(chunk->bytes + body_start + extra_size_bytes, chunk->bytes + body_start, body_size);
    chunk->size = body_start - 1;
    chunk_put_number(chunk, body_size);
    chunk->size += body_size;
}

size_t chunk_compress(struct chunk *chunk) {
    const size_t magic_size = sizeof FORMAT_FRAME_MAGIC - 1;
    uint8_t *descriptor =
        (uint8_t *)memcpy(chunk->frame, FORMAT_FRAME_MAGIC, magic_size) + magic_size;
    descriptor[0] = LZ4_FLAGS;
    descriptor[1] = LZ4_BLOCK_SIZE;
    descriptor[2] = (uint8_t)(XXH32(descriptor, 2, 0) >> 8);

    uint8_t *block = chunk->frame + LZ4_HEADER_SIZE + sizeof(uint32_t);
    uint32_t block_size = 0;
    if (chunk->size >= SMALLEST_COMPRESSED_SIZE)
        block_size = (uint32_t)LZ4_compress_fast_extState(&chunk->compressor,
                                                          (const char *)chunk->bytes, (char *)block,
                                                          (int)chunk->size, (int)chunk->size, 1);
    if (block_size > 0) {
        put_word(chunk->frame + LZ4_HEADER_SIZE, block_size);
    } else {
        block_size = (uint32_t)chunk->size;
        memcpy(block, chunk->bytes, block_size);
        put_word(chunk->frame + LZ4_HEADER_SIZE, block_size | LZ4_BLOCK_IS_STORED);
    }
    uint8_t *end_mark = block + block_size;
    uint8_t *end = put_word(put_word(end_mark, 0), XXH32(chunk->bytes, chunk->size, 0));
    return (size_t)(end - chunk->frame);
}
