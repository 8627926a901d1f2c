/* Reads the numbers and strings of a chunk, which is untrusted. A cursor owns nothing. After a
 * failure it stays failed and gives zeros, so one check after a run of reads is enough. */
#ifndef XAGENT_TOOLS_READER_CURSOR_H
#define XAGENT_TOOLS_READER_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "writer/format.h"

struct cursor {
    const uint8_t *next;
    const uint8_t *end;
    bool failed;
};

static inline size_t cursor_left(const struct cursor *cursor) {
    return (size_t)(cursor->end - cursor->next);
}

static inline void cursor_fail(struct cursor *cursor) {
    cursor->next = cursor->end;
    cursor->failed = true;
}

static inline uint64_t cursor_number(struct cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7) {
        uint8_t byte = *cursor->next++;
        if (shift == 63 && byte > 1) {
            break;
        }
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    cursor_fail(cursor);
    return 0;
}

/* Steps over `size` bytes, and gives a cursor on them. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size) {
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return *cursor;
    }
    cursor->next += size;
    return (struct cursor){cursor->next - size, cursor->next, cursor->failed};
}

/* A number in a record's body, where fields missing at the end are 0. */
static inline uint64_t cursor_field(struct cursor *body) {
    return cursor_left(body) > 0 ? cursor_number(body) : 0;
}

static inline struct cursor cursor_string_field(struct cursor *body) {
    uint64_t size = cursor_field(body);
    return cursor_take(body, size <= FORMAT_MAX_STRING_SIZE ? size : UINT64_MAX);
}

#endif
