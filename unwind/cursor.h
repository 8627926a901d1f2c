/* Reads DWARF's little-endian and variable-length numbers within bounds. A read past the end
 * gives 0 and sets `failed`, so callers check once. Signal-safe. */
#ifndef XAGENT_UNWIND_CURSOR_H
#define XAGENT_UNWIND_CURSOR_H

#include "unwind/unwind.h"

struct cursor {
    uintptr_t at;
    uintptr_t end;
    bool failed;
};

static inline uint64_t cursor_fail(struct cursor *cursor) {
    cursor->failed = true;
    cursor->at = cursor->end;
    return 0;
}

static inline struct cursor cursor_at(struct unwind_range range, uintptr_t address) {
    struct cursor cursor = {address, range.end, false};
    if (address < range.start || address > range.end)
        cursor_fail(&cursor);
    return cursor;
}

/* Splits off the next `size` bytes. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size) {
    if (size > cursor->end - cursor->at) {
        cursor_fail(cursor);
        return *cursor;
    }
    cursor->at += size;
    return (struct cursor){cursor->at - size, cursor->at, cursor->failed};
}

static inline uint64_t cursor_unsigned(struct cursor *cursor, unsigned size) {
    if (size > cursor->end - cursor->at)
        return cursor_fail(cursor);
    uint64_t value = 0;
    __builtin_memcpy(&value, (const void *)cursor->at, size);
    cursor->at += size;
    return value;
}

static inline uint8_t cursor_byte(struct cursor *cursor) {
    return (uint8_t)cursor_unsigned(cursor, 1);
}

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            bool extends = is_signed && (byte & 0x40) && shift + 7 < 64;
            return extends ? value | UINT64_MAX << (shift + 7) : value;
        }
    }
    return cursor_fail(cursor);
}

static inline uint64_t cursor_uleb(struct cursor *cursor) {
    return cursor_leb(cursor, false);
}

/* In two's complement, so that arithmetic on a corrupt value wraps. */
static inline uint64_t cursor_sleb(struct cursor *cursor) {
    return cursor_leb(cursor, true);
}

#endif
