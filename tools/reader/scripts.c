#include "tools/reader/scripts.h"

#include <stdlib.h>
#include <string.h>

#include "tools/reader/line_table.h"

/* A name such as <string> is no path. A relative path starts at the process's directory. */
static const char *file_field(struct chunk_state *state, struct cursor *body) {
    struct profile *profile = state->builder->profile;
    struct cursor string = cursor_string_field(body);
    const char *file = (const char *)string.next;
    size_t size = strnlen(file, cursor_left(&string));
    const char *directory = profile->processes.items[state->process].directory;
    if (size == 0) {
        return NULL;
    }
    if (*file == '/' || *file == '<' || *directory == '\0') {
        return intern_bytes(&profile->strings, file, size);
    }
    char *path = memory_format("%s/%.*s", directory, (int)size, file);
    const char *result = intern_string(&profile->strings, path);
    free(path);
    return result;
}

bool scripts_read_code(struct chunk_state *state, struct cursor *body) {
    struct builder *builder = state->builder;
    uint64_t id = cursor_field(body);
    uint64_t language = cursor_field(body);
    struct cursor name = cursor_string_field(body);
    struct profile_script script = {.file = file_field(state, body)};
    script.line = (uint32_t)cursor_field(body);
    struct script_code code;
    memset(&code, 0, sizeof(code)); /* its bytes are a key */
    code.table_kind = cursor_field(body);
    struct cursor table = cursor_string_field(body);
    if (body->failed || id < FORMAT_FIRST_SCRIPT_CODE) {
        return false;
    }
    if (builder->options->frames == FRAMES_NATIVE || language != FORMAT_LANGUAGE_PYTHON) {
        return true;
    }
    script.name = cursor_left(&name) > 0 ? builder_text(builder, name.next, cursor_left(&name))
                                         : intern_string(&builder->profile->strings, "<unnamed>");
    code.script = builder_script(builder, &script);
    code.table_size = cursor_left(&table);
    code.table = (const uint8_t *)intern_bytes(&builder->line_tables, table.next, code.table_size);
    map_set(&builder->code_ids, state->process, id,
            intern_id(&builder->codes, &code, sizeof(code)));
    return true;
}

void scripts_find_interpreter(struct chunk_state *state) {
    struct builder *builder = state->builder;
    struct profile *profile = builder->profile;
    const struct profile_runtime *runtime = &profile->processes.items[state->process].runtime;
    if (runtime->status != FORMAT_RUNTIME_IS_READ || builder->options->frames == FRAMES_NATIVE) {
        return;
    }
    builder_script_module(builder);
    uint32_t module = map_find(&builder->module_ids, state->process, runtime->module_id);
    if (module != MAP_ABSENT && profile->modules.items[module].kind == PROFILE_MODULE_FILE) {
        profile->modules.items[module].holds_interpreter = true;
    }
}

bool scripts_read_runtime(struct chunk_state *state, struct cursor *body) {
    struct builder *builder = state->builder;
    uint64_t language = cursor_field(body);
    struct cursor version = cursor_string_field(body);
    struct profile_runtime runtime = {.module_id = cursor_field(body)};
    runtime.status = cursor_field(body);
    runtime.torn_samples = cursor_field(body);
    if (body->failed || language != FORMAT_LANGUAGE_PYTHON || state->is_replay) {
        return !body->failed;
    }
    struct profile_process *process = &builder->profile->processes.items[state->process];
    runtime.version = builder_text(builder, version.next, cursor_left(&version));
    runtime.torn_samples += process->runtime.torn_samples;
    process->runtime = runtime;
    scripts_find_interpreter(state);
    return true;
}

static uint32_t add_location(struct builder *builder, uint32_t script, uint32_t line) {
    return builder_location(builder, builder_script_module(builder),
                            profile_script_address(script, line));
}

/* The instructions of one line share a location. */
static uint32_t decode_location(struct builder *builder, uint32_t index, uint64_t position) {
    struct script_code code;
    memcpy(&code, builder->codes.entries.items[index].text, sizeof(code));
    uint32_t line = 0;
    if (position != FORMAT_SCRIPT_POSITION_UNKNOWN &&
        code.table_kind <= FORMAT_LINE_TABLE_PYTHON_3_11) {
        struct cursor table = {.next = code.table, .end = code.table + code.table_size};
        line = line_table_find((enum format_line_table)code.table_kind, table,
                               builder->profile->scripts.items[code.script].line, position);
    }
    return add_location(builder, code.script, line);
}

static uint32_t find_location(struct chunk_state *state, uint64_t address) {
    struct builder *builder = state->builder;
    uint64_t position = address & FORMAT_SCRIPT_POSITION_UNKNOWN;
    uint32_t code =
        map_find(&builder->code_ids, state->process, address >> FORMAT_SCRIPT_POSITION_BITS);
    if (code == MAP_ABSENT) {
        return add_location(builder,
                            address == FORMAT_SCRIPT_MARK_GC    ? PROFILE_SCRIPT_GC
                            : address == FORMAT_SCRIPT_MARK_GIL ? PROFILE_SCRIPT_GIL
                                                                : PROFILE_SCRIPT_LOST,
                            0);
    }
    uint32_t location = map_find(&builder->code_locations, code, position);
    return location != MAP_ABSENT ? location
                                  : map_intern(&builder->code_locations, code, position,
                                               decode_location(builder, code, position));
}

uint32_t scripts_add_frame(struct chunk_state *state, uint32_t stack, uint64_t address) {
    if (state->builder->options->frames == FRAMES_NATIVE) {
        return stack;
    }
    return builder_stack(state->builder, stack, find_location(state, address));
}
