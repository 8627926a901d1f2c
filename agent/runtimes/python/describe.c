#include "agent/runtimes/python/describe.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "agent/runtimes/script_codes.h"

enum {
    STRING_KIND_MASK = 7,
    STRING_IS_COMPACT = 8,
    STRING_IS_ASCII = 16,
};

/* A file name's undecodable bytes are kept as the surrogates U+DC80 to U+DCFF. */
static char *put_utf8(char *out, uint32_t letter) {
    if (letter < 0x80 || (letter >= 0xdc80 && letter <= 0xdcff)) {
        *out++ = (char)letter;
        return out;
    }
    int rest = letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
    *out++ = (char)(0xff80U >> rest | letter >> 6 * rest);
    while (rest-- > 0)
        *out++ = (char)(0x80 | (letter >> 6 * rest & 0x3f));
    return out;
}

bool python_read_string(const struct python_layout *layout, uintptr_t address,
                        char out[PYTHON_UTF8_SIZE], struct iovec *text) {
    uint8_t bytes[PYTHON_MOST_TEXT_SIZE];
    if (!sys_copy_memory(address, bytes, layout->string.ascii_text))
        return false;
    uint32_t state = python_int(bytes, layout->string.state) >> layout->string.kind_shift;
    size_t width = state & STRING_KIND_MASK;
    if (width != 1 && width != 2 && width != 4)
        return false;
    /* Only an instance of a subclass of str keeps its text elsewhere, behind a pointer. */
    size_t size = MIN(python_word(bytes, layout->object.length), sizeof bytes / width) * width;
    uintptr_t start = address + layout->string.other_text;
    if ((state & STRING_IS_COMPACT) != 0 && (state & STRING_IS_ASCII) != 0)
        start = address + layout->string.ascii_text;
    uintptr_t first = address + layout->object.length;
    *text = (struct iovec){(void *)first, start + size - first};
    if ((state & STRING_IS_COMPACT) == 0) {
        if (!sys_copy_memory(start, &start, sizeof start))
            return false;
        *text = (struct iovec){(void *)start, size};
    }
    if (!sys_copy_memory(start, bytes, size))
        return false;
    for (size_t at = 0; at < size; at += width) {
        uint32_t letter = 0;
        memcpy(&letter, bytes + at, width);
        out = put_utf8(out, letter);
    }
    *out = '\0';
    return true;
}

static bool find_line_table(const struct python_layout *layout, uintptr_t address,
                            struct writer_script_code *code, struct iovec *text) {
    size_t size;
    if (!sys_copy_memory(address + layout->object.length, &size, sizeof size))
        return false;
    code->line_table = (const uint8_t *)(address + layout->object.bytes);
    if (size <= FORMAT_MAX_LINE_TABLE_SIZE) {
        code->line_table_size = (uint32_t)size;
        code->line_table_kind = layout->minor == 9    ? FORMAT_LINE_TABLE_PYTHON_3_9
                                : layout->minor == 10 ? FORMAT_LINE_TABLE_PYTHON_3_10
                                                      : FORMAT_LINE_TABLE_PYTHON_3_11;
    }
    *text = (struct iovec){(void *)(address + layout->object.length),
                           layout->object.bytes - layout->object.length + code->line_table_size};
    return true;
}

static bool hash_code(const struct writer_script_code *code, uint64_t *hash) {
    *hash = XXH64(code->name, strlen(code->name), code->first_line);
    *hash = XXH64(code->file, strlen(code->file), *hash);
    uint8_t part[4096];
    for (size_t at = 0; at < code->line_table_size; at += sizeof part) {
        size_t size = MIN(sizeof part, code->line_table_size - at);
        if (!sys_copy_memory((uintptr_t)code->line_table + at, part, size))
            return false;
        *hash = XXH64(part, size, *hash);
    }
    return true;
}

uint32_t python_describe(const struct python_layout *layout, const uint8_t *header,
                         struct iovec texts[PYTHON_TEXT_COUNT]) {
    char name[PYTHON_UTF8_SIZE] = "";
    char file[PYTHON_UTF8_SIZE] = "";
    struct writer_script_code code = {
        .language = FORMAT_LANGUAGE_PYTHON,
        .first_line = python_int(header, layout->code.first_line),
        .name = name,
        .file = file,
    };
    uint64_t hash;
    if (!python_read_string(layout, python_word(header, layout->code.name), name,
                            &texts[PYTHON_TEXT_NAME]) ||
        !python_read_string(layout, python_word(header, layout->code.file), file,
                            &texts[PYTHON_TEXT_FILE]) ||
        !find_line_table(layout, python_word(header, layout->code.line_table), &code,
                         &texts[PYTHON_TEXT_LINES]) ||
        !hash_code(&code, &hash))
        return 0;
    uint32_t id = script_codes_find(hash);
    return id != 0 ? id : script_codes_add(hash, &code);
}
