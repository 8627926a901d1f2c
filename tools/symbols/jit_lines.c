#include "tools/symbols/jit_lines.h"

#include <ctype.h>
#include <string.h>

#include "tools/symbols/jit_names.h"

/* V8 and LLVM add this to each address, for the ELF files that perf makes of a dump. */
enum { ELF_HEADER_SIZE = 0x40, ALIGNMENT = 8 };
static const char SAME_FILE[] = "\xff";

struct table_header {
    uint64_t address, count;
};

/* The name of its file follows. */
struct entry {
    uint64_t address;
    uint32_t line, discriminator;
};

struct decoding {
    struct symbol_context *context;
    const struct jit_line_record *record;
    uint64_t count;
    const char *file;
    size_t garbled_size; /* of each name, if they are all to be read as `file`; else 0 */
};

/* Returns the bytes that it takes, or 0 if it is no name. */
static size_t read_name(struct decoding *decoding, const char *name, size_t left) {
    if (decoding->garbled_size != 0) {
        const char *first =
            decoding->record->body + sizeof(struct table_header) + sizeof(struct entry);
        size_t size = decoding->garbled_size;
        return size <= left && memcmp(name, first, size) == 0 ? size : 0;
    }
    size_t length = strnlen(name, left);
    if (length == left)
        return 0;
    for (size_t i = 0; i < length; i++)
        if (iscntrl((unsigned char)name[i]))
            return 0;
    if (strcmp(name, SAME_FILE) != 0)
        decoding->file = intern_string(&decoding->context->strings, jit_names_path(name));
    return decoding->file != NULL ? length + 1 : 0;
}

static bool decode(struct decoding decoding, struct jit_lines *lines) {
    const struct jit_line_record *record = decoding.record;
    uint64_t start =
        record->code_address + (record->writer != JIT_WRITER_OTHER ? ELF_HEADER_SIZE : 0);
    size_t before = lines->list.count;
    size_t at = sizeof(struct table_header);
    struct entry entry;
    for (uint64_t i = 0; i < decoding.count && record->size - at > sizeof entry; i++) {
        memcpy(&entry, record->body + at, sizeof entry);
        at += sizeof entry;
        size_t size = read_name(&decoding, record->body + at, record->size - at);
        if (size == 0 || entry.address - start > record->code_size)
            break;
        at += size;
        *ARRAY_APPEND(lines->list) =
            (struct jit_line){entry.address - start, decoding.file, entry.line};
    }
    if (lines->list.count - before == decoding.count &&
        (record->writer != JIT_WRITER_V8 || record->size - at < ALIGNMENT))
        return true;
    lines->list.count = before;
    return false;
}

void jit_lines_add(struct symbol_context *context, const struct jit_line_record *record,
                   struct jit_lines *lines) {
    struct table_header header;
    if (record->size < sizeof header)
        return;
    memcpy(&header, record->body, sizeof header);
    struct decoding decoding = {context, record, .count = header.count};
    if (header.address != record->code_address || decode(decoding, lines) ||
        record->writer != JIT_WRITER_V8)
        return;
    /* Node 20 writes as many bytes as the name has, but from the wrong place. If all entries have
     * the same ones, they stand for the function's own file, as a path or as a URL. */
    decoding.file = jit_names_frame(context, record->label).definition_file;
    if (decoding.file == NULL)
        return;
    decoding.garbled_size = strlen(decoding.file) + 1;
    if (decode(decoding, lines))
        return;
    decoding.garbled_size += strlen("file://");
    decode(decoding, lines);
}
