#include "tools/profile/functions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"
#include "tools/profile/wrappers.h"

static const char *clean(struct builder *builder, const char *text) {
    return builder_text(builder, text, strlen(text));
}

/* Each compilation unit spells a header's path its own way. */
static const char *plain_path(struct function_index *index, const char *path) {
    struct intern_table *strings = &index->builder->profile->strings;
    if (path == NULL || *path == '\0') {
        return NULL;
    }
    uint32_t id = intern_id(strings, path, strlen(path));
    uint32_t plain = map_find(&index->paths, id, 0);
    if (plain == MAP_ABSENT) {
        char *copy = memory_copy_string(path);
        text_simplify_path(copy);
        plain = map_intern(&index->paths, id, 0, intern_id(strings, copy, strlen(copy)));
        free(copy);
    }
    return strings->entries.items[plain].text;
}

/* With debug data a function is known by where it is written, which all its copies share. Without,
 * by where it is in its module. A JIT compiles one function many times, so there the name must do.
 */
static uint32_t identify(struct function_index *index, const struct profile_function *function) {
    const struct profile_module *module = &index->builder->profile->modules.items[function->module];
    uint64_t identity[] = {(uintptr_t)function->name, 0, 0, 0};
    if (module->kind == PROFILE_MODULE_SCRIPT) {
        identity[3] = PROFILE_NONE; /* never one with native code, which Cython gives such lines */
    }
    if (function->file != NULL) {
        identity[1] = (uintptr_t)function->file;
        identity[2] = function->line;
    } else if (module->kind == PROFILE_MODULE_FILE &&
               (!function->inlined || index->builder->profile->imported_from != NULL)) {
        identity[2] = function->start;
        identity[3] = function->module;
    }
    return intern_id(&index->identities, identity, sizeof(identity));
}

static void merge_copy(struct profile_function *function, const struct profile_function *copy) {
    function->inlined |= copy->inlined;
    function->in_several_modules |= copy->module != function->module;
    if (function->start == 0 && copy->start != 0) {
        function->start = copy->start;
        function->module = copy->module;
    }
}

static uint32_t find_function(struct function_index *index, const struct profile_location *location,
                              const struct symbol_frame *frame) {
    struct builder *builder = index->builder;
    struct profile *profile = builder->profile;
    const char *full_name = frame->full_name != NULL ? frame->full_name : frame->name;
    struct profile_function copy = {
        .name = clean(builder, builder->options->full_names ? full_name : frame->name),
        .file = plain_path(index, frame->definition_file),
        .line = frame->definition_line,
        .module = location->module,
        .start = frame->start,
        .mark = location->mark,
        .named = frame->named,
        .inlined = frame->inlined,
    };
    uint32_t id = map_intern(&index->functions, identify(index, &copy), location->mark,
                             profile->functions.count);
    if (id < profile->functions.count) {
        merge_copy(&profile->functions.items[id], &copy);
        return id;
    }
    copy.full_name = clean(builder, full_name);
    copy.linkage_name =
        frame->linkage_name != NULL ? clean(builder, frame->linkage_name) : copy.name;
    *ARRAY_APPEND(profile->functions) = copy;
    return id;
}

static const char *instance_of(struct builder *builder, uint32_t function,
                               const struct symbol_frame *frame) {
    const char *usual = builder->profile->functions.items[function].full_name;
    bool differs = frame->full_name != NULL && strcmp(frame->full_name, usual) != 0;
    return differs ? clean(builder, frame->full_name) : NULL;
}

static void attach_chain(struct function_index *index, struct profile_location *location,
                         const struct symbol_chain *chain) {
    size_t skipped = index->builder->options->no_inline && chain->count > 0 ? chain->count - 1 : 0;
    size_t count = chain->count - skipped;
    struct profile_frame *frames =
        arena_allocate(&index->builder->profile->arena, count, sizeof(*frames));
    for (size_t position = 0; position < count; position++) {
        const struct symbol_frame *frame = &chain->frames[skipped + position];
        uint32_t function = find_function(index, location, frame);
        frames[position] =
            (struct profile_frame){.function = function,
                                   .instance = instance_of(index->builder, function, frame),
                                   .line = frame->line,
                                   .file = plain_path(index, frame->file),
                                   .inlined = frame->inlined};
    }
    location->frames = frames;
    location->frame_count = (uint32_t)count;
    location->callee = chain->callee != NULL ? clean(index->builder, chain->callee) : NULL;
}

static void attach_candidates(struct function_index *index, struct profile_location *location,
                              const struct symbol_chain *chain) {
    struct profile_candidate *candidates = arena_allocate(
        &index->builder->profile->arena, chain->candidate_count, sizeof(*candidates));
    for (size_t position = 0; position < chain->candidate_count; position++) {
        const struct symbol_chain *own = &chain->candidates[position];
        candidates[position] = (struct profile_candidate){
            .name = clean(index->builder, own->frames[own->count - 1].name),
            .full_name = clean(index->builder, own->frames[own->count - 1].full_name),
            .location = {.module = location->module, .address = location->address}};
        attach_chain(index, &candidates[position].location, own);
    }
    location->candidates = candidates;
    location->candidate_count = (uint32_t)chain->candidate_count;
}

void functions_attach(struct function_index *index, struct profile_location *location,
                      const struct symbol_chain *chain) {
    struct builder *builder = index->builder;
    if (location->imported != NULL || !wrappers_own_module(builder->profile, location->module)) {
        attach_chain(index, location, chain);
        if (chain->candidate_count > 0) {
            attach_candidates(index, location, chain);
        }
    } else if (chain->count > 0) {
        const struct symbol_frame *frame = &chain->frames[chain->count - 1];
        const char *name = clean(builder, frame->name);
        *ARRAY_APPEND(index->in_agent) = (struct agent_location){
            location, name,
            frame->linkage_name != NULL ? clean(builder, frame->linkage_name) : name};
    }
}

static void attach_wrapped_functions(struct function_index *index) {
    struct profile *profile = index->builder->profile;
    for (size_t id = 0; id < index->in_agent.count; id++) {
        const struct agent_location *wrapper = &index->in_agent.items[id];
        struct profile_frame frame = {
            .function = wrappers_find_function(profile, wrapper->name, wrapper->linkage_name)};
        if (frame.function != PROFILE_NONE) {
            frame.file = profile->functions.items[frame.function].file;
            frame.line = profile->functions.items[frame.function].line;
            wrapper->location->frames = arena_copy(&profile->arena, &frame, sizeof(frame));
            wrapper->location->frame_count = 1;
        }
    }
}

static void attach_stand_in(struct function_index *index, struct profile_location *location) {
    const char *module = index->builder->profile->modules.items[location->module].name;
    bool is_mark = location->mark != PROFILE_MARK_NONE;
    char *name = is_mark ? memory_copy_string(profile_mark_name(location->mark))
                         : memory_format("%s+0x%" PRIx64, module, location->address);
    struct symbol_frame frame = {.name = name, .named = is_mark};
    attach_chain(index, location, &(struct symbol_chain){.frames = &frame, .count = 1});
    free(name);
}

static void attach_script(struct function_index *index, struct profile_location *location) {
    const struct profile_script *script =
        &index->builder->profile->scripts.items[location->address >> 32];
    char *full_name = script->file != NULL
                          ? memory_format("%s (%s)", script->name, text_base_name(script->file))
                          : NULL;
    struct symbol_frame frame = {.name = script->name,
                                 .full_name = full_name,
                                 .definition_file = script->file,
                                 .definition_line = script->line,
                                 .line = (uint32_t)location->address,
                                 .file = script->file,
                                 .named = true};
    attach_chain(index, location, &(struct symbol_chain){.frames = &frame, .count = 1});
    free(full_name);
}

/* Stacks get these frames later, when the names of the interpreter's functions are known. */
static void add_role_functions(struct function_index *index, uint32_t module) {
    for (uint32_t role = 0; role < PROFILE_SCRIPT_ROLES; role++) {
        struct profile_location location = {.module = module,
                                            .address = profile_script_address(role, 0)};
        attach_script(index, &location);
        index->builder->profile->role_functions[role] = location.frames->function;
    }
}

static const char *last_parts(const char *path, size_t parts) {
    const char *start = path + strlen(path);
    while (start > path && (start[-1] != '/' || --parts > 0)) {
        start--;
    }
    return start;
}

static const char *qualifier(struct builder *builder, const struct profile_function *function,
                             size_t parts) {
    const struct profile_module *module = &builder->profile->modules.items[function->module];
    const char *binary = *module->path != '\0' ? module->path : module->name;
    char *text =
        function->file != NULL
            ? memory_format("%s:%" PRIu32, last_parts(function->file, parts), function->line)
        : builder->profile->imported_from != NULL
            ? memory_copy_string(last_parts(binary, parts))
            : memory_format("%s+0x%" PRIx64, last_parts(binary, parts), function->start);
    const char *result = clean(builder, text);
    free(text);
    return result;
}

/* Gives a qualifier to each function that another one has the same name and qualifier as. */
static void qualify_namesakes(struct builder *builder, size_t parts) {
    struct profile *profile = builder->profile;
    struct map first = {0};
    for (size_t id = 0; id < profile->functions.count; id++) {
        struct profile_function *function = &profile->functions.items[id];
        uint32_t other =
            map_intern(&first, (uintptr_t)function->name, (uintptr_t)function->qualifier, id);
        if (other != id) {
            struct profile_function *namesake = &profile->functions.items[other];
            function->qualifier = qualifier(builder, function, parts);
            namesake->qualifier = qualifier(builder, namesake, parts);
        }
    }
    map_free(&first);
}

static void name_namesakes(struct builder *builder) {
    struct profile *profile = builder->profile;
    struct map symbols = {0};
    for (size_t id = 0; id < profile->functions.count; id++) {
        struct profile_function *function = &profile->functions.items[id];
        if (function->qualifier == NULL) {
            continue;
        }
        char *text = memory_format("%s (%s)", function->name, function->qualifier);
        function->qualified_name = clean(builder, text);
        free(text);
        if (function->start != 0) {
            uint32_t first =
                map_intern(&symbols, (uintptr_t)function->linkage_name, function->module, id);
            function->has_twin = first != id;
            profile->functions.items[first].has_twin = first != id;
        }
    }
    map_free(&symbols);
}

void functions_attach_rest(struct function_index *index, struct profile_location *locations,
                           size_t count) {
    struct profile *profile = index->builder->profile;
    attach_wrapped_functions(index);
    for (size_t id = 0; id < count; id++) {
        struct profile_location *location = &locations[id];
        if (profile_is_script(profile, location->module)) {
            attach_script(index, location);
        } else if (location->frame_count == 0) {
            attach_stand_in(index, location);
        }
    }
    for (uint32_t module = 0; module < profile->modules.count; module++) {
        if (profile_is_script(profile, module)) {
            add_role_functions(index, module);
        }
    }
}

void functions_finish(struct function_index *index) {
    struct profile *profile = index->builder->profile;
    functions_attach_rest(index, profile->locations.items, profile->locations.count);
    free(index->in_agent.items);
    map_free(&index->functions);
    map_free(&index->paths);
    intern_free(&index->identities);
    /* Only as much of a path as it takes to tell them apart. */
    static const size_t parts[] = {1, 2, 3, SIZE_MAX};
    for (size_t round = 0; round < COUNT_OF(parts); round++) {
        qualify_namesakes(index->builder, parts[round]);
    }
    name_namesakes(index->builder);
}
