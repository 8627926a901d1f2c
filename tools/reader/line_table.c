#include "tools/reader/line_table.h"

enum {
    NO_LINE = 0,
    NO_LINE_STEP_3_10 = -128,
    ENTRY_START = 0x80,
    CODE_UNIT_SIZE = 2,
    VARINT_BITS = 6,
    VARINT_GOES_ON = 1 << VARINT_BITS,
};

/* The forms of an entry from 3.11 on. Those below the first keep the line. */
enum { FORM_ONE_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14, FORM_NO_LINE = 15 };

/* Each pair says how far on the next line starts, and the step to it. */
static int64_t find_in_3_9(struct cursor table, int64_t line, uint64_t position) {
    for (uint64_t start = 0; cursor_left(&table) >= 2; table.next += 2) {
        start += table.next[0];
        if (start > position) {
            break;
        }
        line += (int8_t)table.next[1];
    }
    return line;
}

/* Each pair has the size of a range, and the step to its line. */
static int64_t find_in_3_10(struct cursor table, int64_t line, uint64_t position) {
    for (uint64_t end = 0; cursor_left(&table) >= 2; table.next += 2) {
        bool has_line = (int8_t)table.next[1] != NO_LINE_STEP_3_10;
        line += has_line ? (int8_t)table.next[1] : 0;
        end += table.next[0];
        if (position < end) {
            return has_line ? line : NO_LINE;
        }
    }
    return NO_LINE;
}

static int64_t peek_signed_varint(struct cursor table) {
    int64_t value = 0;
    for (unsigned shift = 0; shift < 32 && cursor_left(&table) > 0; shift += VARINT_BITS) {
        uint8_t byte = *table.next++;
        value |= (int64_t)(byte & (VARINT_GOES_ON - 1)) << shift;
        if (!(byte & VARINT_GOES_ON)) {
            break;
        }
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has its top bit set, so the columns need no decoding. */
static int64_t find_in_3_11(struct cursor table, int64_t line, uint64_t position) {
    for (uint64_t end = 0; cursor_left(&table) > 0;) {
        uint8_t byte = *table.next++;
        if (!(byte & ENTRY_START)) {
            continue;
        }
        int form = byte >> 3 & 0xf;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG) {
            line += peek_signed_varint(table);
        } else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS) {
            line += form - FORM_ONE_LINE;
        }
        end += (uint64_t)((byte & 7) + 1) * CODE_UNIT_SIZE;
        if (position < end) {
            return form == FORM_NO_LINE ? NO_LINE : line;
        }
    }
    return NO_LINE;
}

uint32_t line_table_find(enum format_line_table kind, struct cursor table, uint32_t first_line,
                         uint64_t position) {
    int64_t line = NO_LINE;
    if (kind == FORMAT_LINE_TABLE_PYTHON_3_9) {
        line = find_in_3_9(table, first_line, position);
    } else if (kind == FORMAT_LINE_TABLE_PYTHON_3_10) {
        line = find_in_3_10(table, first_line, position);
    } else if (kind == FORMAT_LINE_TABLE_PYTHON_3_11) {
        line = find_in_3_11(table, first_line, position);
    }
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : NO_LINE;
}
