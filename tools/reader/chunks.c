#include "tools/reader/chunks.h"

#include <endian.h>
#include <errno.h>
#include <lz4frame.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/memory.h"

enum {
    WINDOW_SIZE = 256 << 10,
    CONTENT_CAPACITY = FORMAT_MAX_CHUNK_SIZE + 1, /* the extra byte reveals a chunk too large */
    FLAG_CONTENT_CHECKSUM = 0x04,
    /* Each false magic number can cost a chunk's worth of decoding. A budget keeps a file that is
     * full of them from taking quadratic time; real damage never comes near it. */
    WASTE_ALLOWANCE = 256 << 20,
    WASTE_PER_BYTE = 64,
};

enum frame_result { FRAME_WHOLE, FRAME_BAD, FRAME_TORN };

void chunk_reader_start(struct chunk_reader *reader, int descriptor, uint64_t size) {
    *reader = (struct chunk_reader){0};
    chunk_reader_resume(reader, descriptor, size, false);
}

void chunk_reader_resume(struct chunk_reader *reader, int descriptor, uint64_t size,
                         bool may_grow) {
    reader->descriptor = descriptor;
    reader->size = size;
    reader->may_grow = may_grow;
    reader->content = memory_resize(NULL, CONTENT_CAPACITY, 1);
    reader->window = memory_resize(NULL, WINDOW_SIZE, 1);
    reader->window_size = 0;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&reader->decoder, LZ4F_VERSION))) {
        reader->error = ENOMEM;
    }
}

void chunk_reader_free(struct chunk_reader *reader) {
    LZ4F_freeDecompressionContext(reader->decoder);
    free(reader->content);
    free(reader->window);
}

/* The bytes from `offset` on: at least `least` of them, unless the file ends first. */
static struct cursor view(struct chunk_reader *reader, uint64_t offset, size_t least) {
    uint64_t window_end = reader->window_offset + reader->window_size;
    if (offset < reader->window_offset || offset > window_end ||
        (offset + least > window_end && window_end < reader->size)) {
        uint64_t left = offset < reader->size ? reader->size - offset : 0;
        size_t wanted = left < WINDOW_SIZE ? left : WINDOW_SIZE;
        ssize_t size = pread(reader->descriptor, reader->window, wanted, (off_t)offset);
        if (size < 0) {
            reader->error = errno;
        }
        reader->window_offset = offset;
        reader->window_size = size > 0 ? (size_t)size : 0;
    }
    return (struct cursor){.next = reader->window + (offset - reader->window_offset),
                           .end = reader->window + reader->window_size};
}

static uint64_t find_magic(struct chunk_reader *reader, uint64_t offset) {
    for (;;) {
        struct cursor bytes = view(reader, offset, CHUNK_FRAME_MAGIC_SIZE);
        size_t size = cursor_left(&bytes);
        if (size < CHUNK_FRAME_MAGIC_SIZE) {
            /* The last bytes may be the start of a magic number. */
            return reader->may_grow && reader->error == 0 ? offset : reader->size;
        }
        const uint8_t *found = memmem(bytes.next, size, CHUNK_FRAME_MAGIC, CHUNK_FRAME_MAGIC_SIZE);
        if (found != NULL) {
            return offset + (uint64_t)(found - bytes.next);
        }
        offset += size - (CHUNK_FRAME_MAGIC_SIZE - 1);
    }
}

static enum frame_result check_frame_start(struct chunk_reader *reader, uint64_t offset) {
    struct cursor bytes = view(reader, offset, CHUNK_FRAME_MAGIC_SIZE + 1);
    size_t size = cursor_left(&bytes);
    if (size <= CHUNK_FRAME_MAGIC_SIZE) {
        return memcmp(bytes.next, CHUNK_FRAME_MAGIC, size) == 0 ? FRAME_TORN : FRAME_BAD;
    }
    bool is_checked = memcmp(bytes.next, CHUNK_FRAME_MAGIC, CHUNK_FRAME_MAGIC_SIZE) == 0 &&
                      (bytes.next[CHUNK_FRAME_MAGIC_SIZE] & FLAG_CONTENT_CHECKSUM) != 0;
    return is_checked ? FRAME_WHOLE : FRAME_BAD;
}

/* lz4 1.9.4 keeps the expected content size of an abandoned frame across a reset. */
static void renew_decoder(struct chunk_reader *reader) {
    LZ4F_freeDecompressionContext(reader->decoder);
    if (LZ4F_isError(LZ4F_createDecompressionContext(&reader->decoder, LZ4F_VERSION))) {
        reader->error = ENOMEM;
    }
}

/* Decodes the frame at `*offset` into the content buffer, and moves past what it has read. */
static enum frame_result decode_frame(struct chunk_reader *reader, uint64_t *offset, size_t *size) {
    static const LZ4F_decompressOptions_t options = {.stableDst = 1};
    enum frame_result result = check_frame_start(reader, *offset);
    if (result != FRAME_WHOLE) {
        return result;
    }
    while (result == FRAME_WHOLE) {
        struct cursor bytes = view(reader, *offset, 1);
        size_t consumed = cursor_left(&bytes);
        size_t produced = CONTENT_CAPACITY - *size;
        size_t wanted = LZ4F_decompress(reader->decoder, reader->content + *size, &produced,
                                        bytes.next, &consumed, &options);
        *offset += consumed;
        *size += produced;
        if (LZ4F_isError(wanted) || *size == CONTENT_CAPACITY) {
            reader->wasted_bytes += cursor_left(&bytes) / WASTE_PER_BYTE;
            result = FRAME_BAD;
        } else if (wanted == 0) {
            return FRAME_WHOLE;
        } else if (consumed == 0 && produced == 0) {
            result = FRAME_TORN;
        }
    }
    renew_decoder(reader);
    return result;
}

static bool parse_header(struct chunk_reader *reader, size_t size, struct chunk *chunk) {
    struct cursor content = {.next = reader->content, .end = reader->content + size};
    struct cursor magic = cursor_take(&content, FORMAT_MAGIC_SIZE + 1);
    if (content.failed || memcmp(magic.next, FORMAT_MAGIC, FORMAT_MAGIC_SIZE) != 0) {
        return false;
    }
    unsigned version = magic.next[FORMAT_MAGIC_SIZE];
    if (version > FORMAT_VERSION) {
        reader->newer_version = version;
    }
    struct cursor image = cursor_take(&content, sizeof(chunk->image));
    chunk->epoch = cursor_number(&content);
    chunk->sequence = cursor_number(&content);
    chunk->first_stack = cursor_number(&content);
    if (content.failed || version < FORMAT_FIRST_VERSION || version > FORMAT_VERSION ||
        chunk->first_stack > FORMAT_MAX_STACKS) {
        return false;
    }
    memcpy(&chunk->image, image.next, sizeof(chunk->image));
    chunk->image = le64toh(chunk->image);
    chunk->version = version;
    chunk->records = content;
    return true;
}

bool chunk_reader_next(struct chunk_reader *reader, struct chunk *chunk) {
    while (reader->offset < reader->size && reader->error == 0) {
        uint64_t start = reader->offset;
        size_t size = 0;
        enum frame_result result = decode_frame(reader, &reader->offset, &size);
        if (result == FRAME_WHOLE && parse_header(reader, size, chunk)) {
            return true;
        }
        if (result == FRAME_TORN && reader->may_grow) {
            reader->offset = start;
            return false;
        }
        if (result != FRAME_WHOLE) {
            reader->wasted_bytes += reader->offset - start + size;
            bool gives_up = reader->wasted_bytes > WASTE_ALLOWANCE + start * WASTE_PER_BYTE;
            reader->offset = gives_up ? reader->size : find_magic(reader, start + 1);
            if (result == FRAME_TORN && reader->offset == reader->size && !gives_up) {
                reader->torn_bytes = reader->size - start;
                return false;
            }
        }
        reader->damaged_bytes += reader->offset - start;
    }
    return false;
}
