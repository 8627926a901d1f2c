#include "tools/export/protobuf.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "tools/base/message.h"
#include "tools/base/text.h"

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_SIZED = 2, WIRE_BITS = 3 };
enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, GZIP_MEMORY_LEVEL = 8 };

void protobuf_varint(struct protobuf *message, uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        *ARRAY_APPEND(message->bytes) = (uint8_t)(value | 0x80);
    }
    *ARRAY_APPEND(message->bytes) = (uint8_t)value;
}

void protobuf_append(struct protobuf *message, const void *bytes, size_t size) {
    for (size_t offset = 0; offset < size; offset++) {
        *ARRAY_APPEND(message->bytes) = ((const uint8_t *)bytes)[offset];
    }
}

void protobuf_number(struct protobuf *message, unsigned field, uint64_t value) {
    if (value != 0) {
        protobuf_varint(message, field << WIRE_BITS | WIRE_VARINT);
        protobuf_varint(message, value);
    }
}

void protobuf_fixed64(struct protobuf *message, unsigned field, uint64_t value) {
    if (value != 0) {
        protobuf_varint(message, field << WIRE_BITS | WIRE_FIXED64);
        for (size_t index = 0; index < sizeof(value); index++) {
            *ARRAY_APPEND(message->bytes) = (uint8_t)(value >> index * CHAR_BIT);
        }
    }
}

void protobuf_bytes(struct protobuf *message, unsigned field, const void *bytes, size_t size) {
    protobuf_varint(message, field << WIRE_BITS | WIRE_SIZED);
    protobuf_varint(message, size);
    protobuf_append(message, bytes, size);
}

void protobuf_text(struct protobuf *message, unsigned field, const char *text) {
    char *clean = text_clean(text, strlen(text));
    protobuf_bytes(message, field, clean, strlen(clean));
    free(clean);
}

void protobuf_nest(struct protobuf *message, unsigned field, struct protobuf *inner) {
    protobuf_bytes(message, field, inner->bytes.items, inner->bytes.count);
    inner->bytes.count = 0;
}

void protobuf_gzip(struct protobuf *message) {
    z_stream stream = {.next_in = message->bytes.items};
    int result = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                              GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    size_t capacity = deflateBound(&stream, message->bytes.count);
    uint8_t *packed = memory_resize(NULL, capacity, 1);
    stream.next_out = packed;
    while (result == Z_OK) {
        size_t left = message->bytes.count - stream.total_in;
        stream.avail_in = (uInt)MIN(left, UINT_MAX);
        stream.avail_out = (uInt)MIN(capacity - stream.total_out, UINT_MAX);
        result = deflate(&stream, stream.avail_in == left ? Z_FINISH : Z_NO_FLUSH);
    }
    if (result != Z_STREAM_END) {
        message_error("cannot compress the profile: %s", zError(result));
        exit(EXIT_FAILURE);
    }
    free(message->bytes.items);
    message->bytes.items = packed;
    message->bytes.count = stream.total_out;
    message->bytes.capacity = capacity;
    deflateEnd(&stream);
}

void protobuf_free(struct protobuf *message) {
    free(message->bytes.items);
    *message = (struct protobuf){0};
}
