#include "agent/shared/go_table.h"

#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

enum { HEADER_PC_UNIT = 6, HEADER_POINTER_SIZE = 7, HEADER_SIZE = 72, LONGEST_STRING = 1 << 16 };
enum { INDEX_ENTRY_SIZE = 8 };

/* Offsets in a function's record. After its fixed part come the offsets of its further value
 * tables, and then those of its data. */
enum {
    RECORD_NAME = 4,
    RECORD_FRAME_SIZES = 16,
    RECORD_FILES = 20,
    RECORD_LINES = 24,
    RECORD_TABLE_COUNT = 28,
    RECORD_UNIT = 32,
    RECORD_START_LINE = 36,
};
enum { TABLE_OF_INLINED_CALLS = 2, DATA_OF_INLINE_TREE = 3 };

struct layout {
    size_t record_size; /* its last word holds a kind, the flags, padding and the count of data */
    size_t call_size, call_name, call_pc;
    size_t inline_trees_field;
};
enum { CALL_START_LINE = 12 };

static struct layout layout_of(const struct go_table *table) {
    return table->has_start_lines ? (struct layout){44, 16, 4, 8, 17}
                                  : (struct layout){40, 20, 12, 16, 15};
}

/* Out of bounds, it gives what Go writes for "none", which is no valid offset. */
static uint32_t word_at(struct go_bytes bytes, uint64_t offset) {
    uint32_t word = UINT32_MAX;
    if (offset <= bytes.size && bytes.size - offset >= sizeof word)
        __builtin_memcpy(&word, bytes.start + offset, sizeof word);
    return word;
}

static const char *string_at(struct go_bytes bytes, uint64_t offset) {
    for (uint64_t at = offset; at < bytes.size && at - offset < LONGEST_STRING; at++)
        if (bytes.start[at] == '\0')
            return at > offset ? (const char *)bytes.start + offset : NULL;
    return NULL;
}

static struct go_bytes slice_bytes(struct go_slice slice, size_t item_size, go_bytes_at *bytes_at,
                                   const void *source) {
    struct go_bytes bytes = bytes_at(source, slice.address);
    if (slice.length <= bytes.size / item_size)
        bytes.size = slice.length * item_size;
    return bytes;
}

/* The field follows the bounds of the types and the start of the constants. Should a later Go move
 * it, this is unlikely to hold, and inlined calls go unnamed rather than misnamed. */
static struct go_bytes find_inline_trees(const uint64_t *field, go_bytes_at *bytes_at,
                                         const void *source) {
    bool is_in_place = field[-3] <= field[-2] && bytes_at(source, field[-3]).size > 0 &&
                       bytes_at(source, field[-1]).size > 0;
    return is_in_place ? bytes_at(source, *field) : (struct go_bytes){0};
}

bool go_table_open(struct go_table *table, const struct go_module *module, go_bytes_at *bytes_at,
                   const void *source) {
    if (module->names.address <= module->header || module->names.length == 0 ||
        module->names.length != module->names.capacity || module->index.length < 2 ||
        module->index.address != module->functions.address || module->first_pc >= module->end_pc)
        return false;
    struct go_bytes header = bytes_at(source, module->header);
    uint32_t magic = word_at(header, 0);
    if (header.size < HEADER_SIZE || (magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
        header.start[HEADER_POINTER_SIZE] != sizeof(uint64_t))
        return false;
    *table = (struct go_table){
        .names = slice_bytes(module->names, 1, bytes_at, source),
        .units = slice_bytes(module->units, sizeof(uint32_t), bytes_at, source),
        .files = slice_bytes(module->files, 1, bytes_at, source),
        .values = slice_bytes(module->values, 1, bytes_at, source),
        .functions = slice_bytes(module->functions, 1, bytes_at, source),
        .text = module->text,
        .function_count = module->index.length - 1, /* the last entry marks the end */
        .pc_unit = header.start[HEADER_PC_UNIT],
        .has_start_lines = magic == MAGIC_1_20,
    };
    table->inline_trees = find_inline_trees(
        &module->later_fields[layout_of(table).inline_trees_field], bytes_at, source);
    return module->index.length <= table->functions.size / INDEX_ENTRY_SIZE;
}

static uint64_t function_start(const struct go_table *table, size_t index) {
    return table->text + word_at(table->functions, index * INDEX_ENTRY_SIZE);
}

static uint32_t field_of(const struct go_table *table, const struct go_function *function,
                         uint64_t offset) {
    return word_at(table->functions, function->record + offset);
}

static uint32_t last_word_of(const struct go_table *table, const struct go_function *function) {
    return field_of(table, function, layout_of(table).record_size - sizeof(uint32_t));
}

bool go_table_function(const struct go_table *table, size_t index, struct go_function *function) {
    if (index >= table->function_count)
        return false;
    *function = (struct go_function){
        .start = function_start(table, index),
        .end = function_start(table, index + 1),
        .record = word_at(table->functions, index * INDEX_ENTRY_SIZE + sizeof(uint32_t)),
    };
    function->name = string_at(table->names, field_of(table, function, RECORD_NAME));
    function->flags = (uint8_t)(last_word_of(table, function) >> 8);
    if (table->has_start_lines)
        function->start_line = field_of(table, function, RECORD_START_LINE);
    return function->name != NULL;
}

bool go_table_find(const struct go_table *table, uint64_t pc, struct go_function *function) {
    size_t low = 0;
    for (size_t high = table->function_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (function_start(table, middle) <= pc)
            low = middle;
        else
            high = middle;
    }
    return go_table_function(table, low, function) && pc >= function->start && pc < function->end;
}

static bool read_varint(struct go_bytes bytes, size_t *offset, uint32_t *value) {
    *value = 0;
    for (unsigned shift = 0; shift < 32 && *offset < bytes.size; shift += 7) {
        uint8_t byte = bytes.start[(*offset)++];
        *value |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* A value table is a list of pairs: a change of the value, in zigzag code, and for how much code
 * the new value holds. The value starts at -1, and a change of 0 after the first ends the list. */
static bool value_at(const struct go_table *table, const struct go_function *function,
                     uint64_t field, uint64_t pc, uint32_t *value) {
    size_t offset = field_of(table, function, field);
    if (offset == 0 || pc < function->start || pc >= function->end)
        return false;
    *value = UINT32_MAX;
    for (uint64_t covered = 0; covered <= pc - function->start;) {
        uint32_t change = 0;
        uint32_t length = 0;
        if (!read_varint(table->values, &offset, &change) || (change == 0 && covered > 0) ||
            !read_varint(table->values, &offset, &length))
            return false;
        *value += (change & 1) != 0 ? ~(change >> 1) : change >> 1;
        covered += (uint64_t)length * table->pc_unit;
    }
    return true;
}

bool go_table_frame_size(const struct go_table *table, const struct go_function *function,
                         uint64_t pc, int32_t *size) {
    return value_at(table, function, RECORD_FRAME_SIZES, pc, (uint32_t *)size);
}

struct go_position go_table_position(const struct go_table *table,
                                     const struct go_function *function, uint64_t pc) {
    uint32_t file = 0;
    uint32_t line = 0;
    if (!value_at(table, function, RECORD_FILES, pc, &file) ||
        !value_at(table, function, RECORD_LINES, pc, &line) || line > INT32_MAX)
        return (struct go_position){0};
    uint64_t index = (uint64_t)field_of(table, function, RECORD_UNIT) + file;
    const char *path = string_at(table->files, word_at(table->units, index * sizeof(uint32_t)));
    return (struct go_position){path, path != NULL ? line : 0};
}

bool go_table_inlined_call(const struct go_table *table, const struct go_function *function,
                           uint64_t pc, struct go_inlined_call *call) {
    struct layout layout = layout_of(table);
    uint64_t table_count = field_of(table, function, RECORD_TABLE_COUNT);
    uint32_t data_count = last_word_of(table, function) >> 24;
    uint64_t calls_field = layout.record_size + TABLE_OF_INLINED_CALLS * sizeof(uint32_t);
    uint64_t tree_field =
        layout.record_size + (table_count + DATA_OF_INLINE_TREE) * sizeof(uint32_t);
    uint32_t index = 0;
    if (table_count <= TABLE_OF_INLINED_CALLS || data_count <= DATA_OF_INLINE_TREE ||
        !value_at(table, function, calls_field, pc, &index) || index > INT32_MAX)
        return false;
    struct go_bytes trees = table->inline_trees;
    uint64_t entry = field_of(table, function, tree_field) + index * layout.call_size;
    *call = (struct go_inlined_call){
        .name = string_at(table->names, word_at(trees, entry + layout.call_name)),
        .start_line = table->has_start_lines ? word_at(trees, entry + CALL_START_LINE) : 0,
        .call_pc = function->start + word_at(trees, entry + layout.call_pc),
    };
    return call->name != NULL && call->call_pc < function->end;
}
