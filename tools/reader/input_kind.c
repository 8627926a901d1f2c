#include "tools/reader/input_kind.h"

#include <string.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/reader/chunks.h"
#include "tools/reader/lines.h"
#include "tools/reader/perf_line.h"
#include "tools/reader/pprof_file.h"

enum { BLOCK_SIZE = 64 << 10, TELLING_LINES = 3 };

static bool starts_with(const char *block, size_t size, const char *magic) {
    return size >= strlen(magic) && memcmp(block, magic, strlen(magic)) == 0;
}

static enum input_kind kind_of_text(const struct input *input) {
    struct line_reader reader;
    bool is_perf = false;
    line_reader_start(&reader, input);
    for (size_t count = 0; count < TELLING_LINES && !is_perf && line_reader_next(&reader);) {
        const char *line = reader.line.items;
        if (!line_is_blank(line) && !line_is_comment(line)) {
            is_perf = perf_line_is_telling(line);
            count++;
        }
    }
    line_reader_free(&reader);
    return is_perf ? INPUT_PERF_SCRIPT : INPUT_FOLDED;
}

/* A recording's start may be damaged, so whatever is plainly nothing else is searched for frames.
 */
static enum input_kind kind_of(const struct input *input, const char *block, size_t size) {
    if (size == 0 || block[0] == CHUNK_FRAME_MAGIC[0]) {
        return INPUT_RECORDING;
    }
    if (pprof_file_is_likely(block, size)) {
        return INPUT_PPROF;
    }
    bool is_text = memmem(block, size, CHUNK_FRAME_MAGIC, CHUNK_FRAME_MAGIC_SIZE) == NULL &&
                   (starts_with(block, size, "\xff\xfe") || starts_with(block, size, "\xfe\xff") ||
                    memchr(block, '\0', size) == NULL);
    return is_text ? kind_of_text(input) : INPUT_RECORDING;
}

bool input_kind_find(struct input *input) {
    char block[BLOCK_SIZE];
    ssize_t result = pread(input->descriptor, block, sizeof(block), 0);
    size_t size = result > 0 ? (size_t)result : 0;
    if (starts_with(block, size, "PERFILE2") || starts_with(block, size, "2ELIFREP")) {
        return message_error("%s is in perf's own format. Convert it where it was recorded, with "
                             "`perf script -F +pid -i %s > perf.txt`, and read that file",
                             input->path, input->is_copy ? "perf.data" : input->path);
    }
    input->kind = kind_of(input, block, size);
    return true;
}

const char *input_kind_name(enum input_kind kind) {
    static const char *const names[] = {
        [INPUT_RECORDING] = "a recording",
        [INPUT_FOLDED] = "folded text",
        [INPUT_PPROF] = "a pprof file",
        [INPUT_PERF_SCRIPT] = "the text of perf script",
    };
    return names[kind];
}
