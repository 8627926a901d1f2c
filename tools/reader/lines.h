/* Streams the lines of a text file however it was saved: with LF, CRLF or CR, in UTF-8 or UTF-16,
 * with or without a byte-order mark. A reader owns its buffers, but not the input.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_LINES_H
#define XAGENT_TOOLS_READER_LINES_H

#include "tools/base/memory.h"
#include "tools/reader/cursor.h"
#include "tools/reader/input.h"

#define LINE_BLANKS " \t\f\v\x1a"

enum { LINE_MAX_SIZE = 16 << 20, LINE_BLOCK_SIZE = 16 << 10 };

struct line_reader {
    ARRAY(char) line; /* UTF-8, terminated; the count leaves the terminator out */
    uint64_t number;
    uint64_t offset;
    bool too_long;
    int error; /* errno of a read that failed */

    const struct input *input;
    enum { LINE_UTF8, LINE_UTF16_LITTLE, LINE_UTF16_BIG } encoding;
    bool after_return;
    struct cursor unread;
    uint8_t block[LINE_BLOCK_SIZE];
};

void line_reader_start(struct line_reader *reader, const struct input *input);
/* False at the end, and after a failure: see `too_long` and `error`. */
bool line_reader_next(struct line_reader *reader);
void line_reader_free(struct line_reader *reader);

bool line_is_blank(const char *line);
bool line_is_comment(const char *line);

#endif
