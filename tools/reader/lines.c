#include "tools/reader/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UTF8_MARK "\xef\xbb\xbf"
enum { END = -1, UTF8_MARK_SIZE = 3, HIGH_SURROGATE = 0xd800, SURROGATE_BITS = 0x3ff };

static bool refill(struct line_reader *reader) {
    uint64_t left = reader->input->size - reader->offset;
    size_t wanted = left < sizeof(reader->block) ? left : sizeof(reader->block);
    ssize_t size = pread(reader->input->descriptor, reader->block, wanted, (off_t)reader->offset);
    if (size <= 0) {
        reader->error = size < 0 ? errno : 0;
        return false;
    }
    reader->offset += (uint64_t)size;
    reader->unread = (struct cursor){.next = reader->block, .end = reader->block + size};
    return true;
}

void line_reader_start(struct line_reader *reader, const struct input *input) {
    *reader = (struct line_reader){.input = input};
    if (refill(reader) && memcmp(reader->block, "\xff\xfe", 2) == 0) {
        reader->encoding = LINE_UTF16_LITTLE;
    } else if (memcmp(reader->block, "\xfe\xff", 2) == 0) {
        reader->encoding = LINE_UTF16_BIG;
    }
}

static int next_byte(struct line_reader *reader) {
    return reader->unread.next != reader->unread.end || refill(reader) ? *reader->unread.next++
                                                                       : END;
}

static int next_unit(struct line_reader *reader) {
    int first = next_byte(reader);
    if (reader->encoding == LINE_UTF8 || first == END) {
        return first;
    }
    int second = next_byte(reader);
    if (second == END) {
        return END;
    }
    return reader->encoding == LINE_UTF16_LITTLE ? second << 8 | first : first << 8 | second;
}

static void append_byte(struct line_reader *reader, int byte) {
    if (reader->line.count < reader->line.capacity) {
        reader->line.items[reader->line.count++] = (char)byte;
    } else {
        *ARRAY_APPEND(reader->line) = (char)byte;
    }
}

static void append_unit(struct line_reader *reader, int unit) {
    if (reader->encoding == LINE_UTF8 || unit < 0x80) {
        append_byte(reader, unit);
        return;
    }
    if ((unit & ~SURROGATE_BITS) == HIGH_SURROGATE) {
        unit = 0x10000 + ((unit & SURROGATE_BITS) << 10 | (next_unit(reader) & SURROGATE_BITS));
    }
    static const int leads[] = {0, 0xc0, 0xe0, 0xf0};
    int following = unit < 0x800 ? 1 : unit < 0x10000 ? 2 : 3;
    append_byte(reader, leads[following] | unit >> (6 * following));
    while (following-- > 0) {
        append_byte(reader, 0x80 | (unit >> (6 * following) & 0x3f));
    }
}

bool line_reader_next(struct line_reader *reader) {
    int unit = next_unit(reader);
    if (unit == '\n' && reader->after_return) {
        unit = next_unit(reader);
    }
    if (unit == END) {
        return false;
    }
    reader->number++;
    reader->line.count = 0;
    for (; unit != END && unit != '\n' && unit != '\r'; unit = next_unit(reader)) {
        if (reader->line.count >= LINE_MAX_SIZE) {
            reader->too_long = true;
            return false;
        }
        append_unit(reader, unit);
        /* Files that were joined have a mark in front of later lines too. */
        if (reader->line.count == UTF8_MARK_SIZE &&
            memcmp(reader->line.items, UTF8_MARK, UTF8_MARK_SIZE) == 0) {
            reader->line.count = 0;
        }
    }
    reader->after_return = unit == '\r';
    append_byte(reader, '\0');
    reader->line.count--;
    return reader->error == 0;
}

void line_reader_free(struct line_reader *reader) {
    free(reader->line.items);
}

bool line_is_blank(const char *line) {
    return line[strspn(line, LINE_BLANKS)] == '\0';
}

/* Names may start with #, as V8's private methods do, so a comment needs a space after it. */
bool line_is_comment(const char *line) {
    size_t hashes = strspn(line, "#");
    return hashes > 0 && (line[hashes] == '\0' || strchr(LINE_BLANKS, line[hashes]) != NULL);
}
