/* Encodes protocol buffers: the wire types that pprof and OTLP need. A message starts as {0} and
 * owns its bytes until protobuf_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_PROTOBUF_H
#define XAGENT_TOOLS_EXPORT_PROTOBUF_H

#include <stddef.h>
#include <stdint.h>

#include "tools/base/memory.h"

struct protobuf {
    ARRAY(uint8_t) bytes;
};

/* A bare number: an item of a packed list. */
void protobuf_varint(struct protobuf *message, uint64_t value);

/* Fields that were encoded before. */
void protobuf_append(struct protobuf *message, const void *bytes, size_t size);

/* Leaves out a zero, which is the default. */
void protobuf_number(struct protobuf *message, unsigned field, uint64_t value);

/* Leaves out a zero too. */
void protobuf_fixed64(struct protobuf *message, unsigned field, uint64_t value);

void protobuf_bytes(struct protobuf *message, unsigned field, const void *bytes, size_t size);

/* Cleans the text first, as a decoder refuses a whole message over invalid UTF-8. */
void protobuf_text(struct protobuf *message, unsigned field, const char *text);

/* Adds a message or a packed list, and empties `inner` for its next use. */
void protobuf_nest(struct protobuf *message, unsigned field, struct protobuf *inner);

/* Replaces the bytes by a gzip file of them. */
void protobuf_gzip(struct protobuf *message);

void protobuf_free(struct protobuf *message);

#endif
