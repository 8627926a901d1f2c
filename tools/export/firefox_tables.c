#include "tools/export/firefox_tables.h"

#include <stdlib.h>
#include <string.h>

enum category { OTHER, NATIVE, INLINED, JIT, KERNEL, OFF_CPU, READY, PYTHON };

/* The profiler takes the grey one for its default. */
static const struct {
    const char *name;
    const char *colour;
} categories[] = {
    [OTHER] = {"Other", "grey"},          [NATIVE] = {"Native", "yellow"},
    [INLINED] = {"Inlined", "lightblue"}, [JIT] = {"JIT", "green"},
    [KERNEL] = {"Kernel", "orange"},      [OFF_CPU] = {"Off CPU", "blue"},
    [READY] = {"Ready", "red"},           [PYTHON] = {"Python", "purple"},
};

void firefox_write_categories(struct json *json) {
    json_begin_array(json, "categories");
    for (size_t index = 0; index < COUNT_OF(categories); index++) {
        json_begin_object(json, NULL);
        json_string(json, "name", categories[index].name);
        json_string(json, "color", categories[index].colour);
        json_begin_array(json, "subcategories");
        json_string(json, NULL, "Other");
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static enum category category_of(const struct profile *profile,
                                 const struct profile_location *location,
                                 const struct profile_frame *frame) {
    enum profile_module_kind kind = profile->modules.items[location->module].kind;
    if (location->mark == PROFILE_MARK_KERNEL || kind == PROFILE_MODULE_KERNEL) {
        return KERNEL;
    }
    if (location->mark == PROFILE_MARK_READY) {
        return READY;
    }
    if (location->mark != PROFILE_MARK_NONE) {
        return location->mark == PROFILE_MARK_OFF_CPU ? OFF_CPU : OTHER;
    }
    if (kind == PROFILE_MODULE_SCRIPT) {
        return PYTHON;
    }
    return frame->inlined ? INLINED : kind == PROFILE_MODULE_JIT ? JIT : NATIVE;
}

/* `function (in library)`. The importer would take some names for places in a script without the
 * library, and for addresses without the space. */
static uint32_t name_of(struct firefox_tables *tables, const struct profile_function *function) {
    if (function->mark != PROFILE_MARK_NONE) {
        return intern_id(&tables->strings, function->name, strlen(function->name));
    }
    const char *module = tables->profile->modules.items[function->module].name;
    char *library = memory_copy_string(tables->profile->is_folded ? "folded text" : module);
    for (char *next = library; (next = strpbrk(next, "()")) != NULL;) {
        *next = *next == '(' ? '[' : ']';
    }
    const char *space = strncmp(function->name, "0x", 2) == 0 ? " " : "";
    char *text = function->qualifier != NULL
                     ? memory_format("%s%s (%s) (in %s)", space, function->name,
                                     function->qualifier, library)
                     : memory_format("%s%s (in %s)", space, function->name, library);
    uint32_t name = intern_id(&tables->strings, text, strlen(text));
    free(text);
    free(library);
    return name;
}

static uint32_t add_frame(struct firefox_tables *tables, uint32_t prefix,
                          const struct profile_location *location,
                          const struct profile_frame *frame) {
    enum category category = category_of(tables->profile, location, frame);
    uint32_t row = map_intern(&tables->frame_rows, frame->function,
                              (uint64_t)category << 32 | frame->line, tables->frames.count);
    if (row == tables->frames.count) {
        uint32_t name = name_of(tables, &tables->profile->functions.items[frame->function]);
        *ARRAY_APPEND(tables->frames) = (struct firefox_frame){name, frame->line, category};
    }
    uint32_t stack = map_intern(&tables->stack_rows, prefix, row, tables->stacks.count);
    if (stack == tables->stacks.count) {
        *ARRAY_APPEND(tables->stacks) = (struct firefox_stack){prefix, row};
    }
    return stack;
}

uint32_t firefox_tables_stack(struct firefox_tables *tables, uint32_t stack) {
    ARRAY(uint32_t) pending = {0};
    uint32_t row = PROFILE_NONE;
    while (stack != PROFILE_EMPTY_STACK &&
           (row = map_find(&tables->converted, stack, 0)) == MAP_ABSENT) {
        *ARRAY_APPEND(pending) = stack;
        stack = tables->profile->stacks.items[stack].parent;
    }
    while (pending.count > 0) {
        stack = pending.items[--pending.count];
        const struct profile_location *location = profile_stack_location(tables->profile, stack);
        for (size_t depth = location->frame_count; depth > 0; depth--) {
            row = add_frame(tables, row, location, &location->frames[depth - 1]);
        }
        map_set(&tables->converted, stack, 0, row);
    }
    free(pending.items);
    return row;
}

void firefox_begin_table(struct json *json, const char *key, const char *const *columns) {
    json_begin_object(json, key);
    json_begin_object(json, "schema");
    for (size_t index = 0; columns[index] != NULL; index++) {
        json_unsigned(json, columns[index], index);
    }
    json_end_object(json);
    json_begin_array(json, "data");
}

void firefox_end_table(struct json *json) {
    json_end_array(json);
    json_end_object(json);
}

static void write_optional(struct json *json, uint32_t value, uint32_t absent) {
    if (value == absent) {
        json_null(json, NULL);
    } else {
        json_unsigned(json, NULL, value);
    }
}

static void write_frame(struct json *json, const struct firefox_frame *frame) {
    json_begin_array(json, NULL);
    json_unsigned(json, NULL, frame->name);
    json_bool(json, NULL, false);
    json_unsigned(json, NULL, 0);
    json_null(json, NULL);
    json_null(json, NULL);
    write_optional(json, frame->line, 0);
    json_null(json, NULL);
    json_unsigned(json, NULL, frame->category);
    json_unsigned(json, NULL, 0);
    json_end_array(json);
}

void firefox_tables_write(const struct firefox_tables *tables, struct json *json) {
    static const char *const frame_columns[] = {
        "location", "relevantForJS", "innerWindowID", "implementation", "optimizations",
        "line",     "column",        "category",      "subcategory",    NULL};
    firefox_begin_table(json, "stackTable", (const char *[]){"prefix", "frame", NULL});
    for (size_t index = 0; index < tables->stacks.count; index++) {
        json_begin_array(json, NULL);
        write_optional(json, tables->stacks.items[index].prefix, PROFILE_NONE);
        json_unsigned(json, NULL, tables->stacks.items[index].frame);
        json_end_array(json);
    }
    firefox_end_table(json);
    firefox_begin_table(json, "frameTable", frame_columns);
    for (size_t index = 0; index < tables->frames.count; index++) {
        write_frame(json, &tables->frames.items[index]);
    }
    firefox_end_table(json);
    json_begin_array(json, "stringTable");
    for (size_t index = 0; index < tables->strings.entries.count; index++) {
        json_string(json, NULL, tables->strings.entries.items[index].text);
    }
    json_end_array(json);
}

void firefox_tables_free(struct firefox_tables *tables) {
    free(tables->stacks.items);
    free(tables->frames.items);
    intern_free(&tables->strings);
    map_free(&tables->converted);
    map_free(&tables->stack_rows);
    map_free(&tables->frame_rows);
}
