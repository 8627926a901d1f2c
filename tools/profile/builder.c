#include "tools/profile/builder.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/base/text.h"

/* A recorded build may name thousands of programs that are gone. */
enum { MAX_WARNINGS_SHOWN = 20 };

void builder_start(struct builder *builder, struct profile *profile,
                   const struct load_options *options) {
    *profile = (struct profile){0};
    *builder = (struct builder){.profile = profile, .options = options};
    *ARRAY_APPEND(profile->stacks) = (struct profile_stack){.location = PROFILE_NONE};
    const char *empty = intern_string(&profile->strings, "");
    builder_module(builder, &(struct profile_module){.name = empty, .path = empty});
    struct profile_label none;
    builder_label_set(builder, &none, 0);
}

void builder_end_reading(struct builder *builder) {
    map_free(&builder->processes);
    map_free(&builder->threads);
    map_free(&builder->module_ids);
    for (size_t index = 0; index < builder->partial_exports.count; index++) {
        free(builder->partial_exports.items[index].bytes);
    }
    free(builder->partial_exports.items);
    builder->partial_exports = (__typeof__(builder->partial_exports)){0};
    map_free(&builder->event_ids);
    map_free(&builder->events);
    map_free(&builder->locations);
    map_free(&builder->stacks);
    map_free(&builder->samples);
    map_free(&builder->slices);
    map_free(&builder->shares);
    intern_free(&builder->modules);
    intern_free(&builder->label_sets);
    intern_free(&builder->scripts);
    intern_free(&builder->codes);
    intern_free(&builder->line_tables);
    map_free(&builder->code_ids);
    map_free(&builder->code_locations);
}

void builder_free(struct builder *builder) {
    free(builder->open_waits.items);
    if (builder->warnings_shown > MAX_WARNINGS_SHOWN) {
        message_warning("%zu more warnings are not shown; `xagent report --json` lists them all",
                        builder->warnings_shown - MAX_WARNINGS_SHOWN);
    }
    builder_end_reading(builder);
    map_free(&builder->notes);
}

const char *builder_text(struct builder *builder, const void *bytes, size_t size) {
    char *clean = text_clean(bytes, size);
    const char *text = intern_string(&builder->profile->strings, clean);
    free(clean);
    return text;
}

uint32_t builder_process(struct builder *builder, uint64_t image) {
    struct profile *profile = builder->profile;
    uint32_t index = map_intern(&builder->processes, image, 0, profile->processes.count);
    if (index == profile->processes.count) {
        const char *empty = intern_string(&profile->strings, "");
        *ARRAY_APPEND(profile->processes) = (struct profile_process){
            .image = image,
            .name = intern_string(&profile->strings, profile_mark_name(PROFILE_MARK_UNKNOWN)),
            .host = empty,
            .agent_version = empty,
            .boot_id = empty,
            .directory = empty,
        };
    }
    return index;
}

uint32_t builder_event(struct builder *builder, const char *name, const struct unit_type *unit) {
    struct profile *profile = builder->profile;
    uint32_t index = map_intern(&builder->events, (uintptr_t)name, 0, profile->event_totals.count);
    if (index == profile->event_totals.count) {
        *ARRAY_APPEND(profile->event_totals) = (struct profile_event_total){
            .name = name, .unit = unit, .is_lock = event_type_find(name).is_lock};
    }
    return index;
}

uint32_t builder_thread(struct builder *builder, uint32_t process, uint64_t serial) {
    struct profile *profile = builder->profile;
    uint32_t index = map_intern(&builder->threads, process, serial, profile->threads.count);
    if (index == profile->threads.count) {
        const struct profile_process *owner = &profile->processes.items[process];
        *ARRAY_APPEND(profile->threads) = (struct profile_thread){
            .process = process, .serial = serial, .name = owner->name, .clock = owner->clock};
    }
    return index;
}

uint32_t builder_module(struct builder *builder, const struct profile_module *module) {
    struct profile *profile = builder->profile;
    uint64_t scope = 0;
    if (module->kind == PROFILE_MODULE_JIT) {
        scope = module->process;
    } else if (module->kind == PROFILE_MODULE_KERNEL && profile->imported_from == NULL) {
        scope = (uintptr_t)profile->processes.items[module->process].boot_id;
    }
    const uint64_t identity[] = {module->kind,
                                 scope,
                                 (uintptr_t)module->path,
                                 (uintptr_t)module->build_id,
                                 (uintptr_t)module->image,
                                 module->file_size,
                                 module->modified_ns};
    uint32_t index = intern_id(&builder->modules, identity, sizeof(identity));
    if (index == profile->modules.count) {
        *ARRAY_APPEND(profile->modules) = *module;
    } else if (module->exports_size > 0) {
        struct profile_module *known = &profile->modules.items[index];
        known->exports = module->exports;
        known->exports_size = module->exports_size;
        known->exported_symbols_size = module->exported_symbols_size;
    }
    return index;
}

static uint32_t add_script(struct builder *builder, const struct profile_script *script) {
    const uint64_t identity[] = {(uintptr_t)script->name, (uintptr_t)script->file, script->line};
    uint32_t index = intern_id(&builder->scripts, identity, sizeof(identity));
    if (index == builder->profile->scripts.count) {
        *ARRAY_APPEND(builder->profile->scripts) = *script;
    }
    return index;
}

uint32_t builder_script_module(struct builder *builder) {
    static const char *const role_names[PROFILE_SCRIPT_ROLES] = {
        [PROFILE_SCRIPT_GC] = "[gc]",
        [PROFILE_SCRIPT_GIL] = "[GIL]",
        [PROFILE_SCRIPT_INTERPRETER] = "[interpreter]",
        [PROFILE_SCRIPT_NATIVE] = "[native]",
        [PROFILE_SCRIPT_LOST] = "[unknown Python]",
    };
    struct intern_table *strings = &builder->profile->strings;
    for (size_t role = builder->profile->scripts.count; role < PROFILE_SCRIPT_ROLES; role++) {
        add_script(builder,
                   &(struct profile_script){.name = intern_string(strings, role_names[role])});
    }
    return builder_module(builder, &(struct profile_module){
                                       .kind = PROFILE_MODULE_SCRIPT,
                                       .name = intern_string(strings, "[python]"),
                                       .path = intern_string(strings, ""),
                                   });
}

uint32_t builder_script(struct builder *builder, const struct profile_script *script) {
    if (builder->profile->scripts.count == 0) {
        builder_script_module(builder);
    }
    return add_script(builder, script);
}

uint32_t builder_location(struct builder *builder, uint32_t module, uint64_t address) {
    struct profile *profile = builder->profile;
    uint32_t index = map_intern(&builder->locations, module, address, profile->locations.count);
    if (index == profile->locations.count) {
        *ARRAY_APPEND(profile->locations) =
            (struct profile_location){.module = module, .address = address};
    }
    return index;
}

static uint32_t add_stack(struct builder *builder, uint32_t parent, uint32_t location,
                          uint8_t stop) {
    struct profile *profile = builder->profile;
    uint32_t index = map_intern(&builder->stacks, (uint64_t)stop << 32 | parent, location,
                                profile->stacks.count);
    if (index == profile->stacks.count) {
        uint16_t depth = profile->stacks.items[parent].depth + 1;
        *ARRAY_APPEND(profile->stacks) = (struct profile_stack){parent, location, depth, stop};
    }
    return index;
}

uint32_t builder_stack(struct builder *builder, uint32_t parent, uint32_t location) {
    return add_stack(builder, parent, location, builder->profile->stacks.items[parent].stop);
}

uint32_t builder_mark_location(struct builder *builder, enum profile_mark mark) {
    struct profile *profile = builder->profile;
    uint32_t index = map_intern(&builder->locations, PROFILE_NONE, mark, profile->locations.count);
    if (index == profile->locations.count) {
        ARRAY_APPEND(profile->locations)->mark = mark;
    }
    return index;
}

uint32_t builder_mark(struct builder *builder, uint32_t parent, enum profile_mark mark) {
    return builder_stack(builder, parent, builder_mark_location(builder, mark));
}

uint32_t builder_root(struct builder *builder, enum format_stop stop) {
    if (stop == FORMAT_STOP_COMPLETE) {
        return PROFILE_EMPTY_STACK;
    }
    uint32_t location = builder_mark_location(builder, PROFILE_MARK_TRUNCATED);
    return add_stack(builder, PROFILE_EMPTY_STACK, location, stop);
}

/* An insertion sort, as a set is tiny and the order of equal keys matters. */
static size_t sort_labels(struct profile_label *labels, size_t count) {
    size_t sorted = 0;
    for (size_t index = 0; index < count; index++) {
        struct profile_label label = labels[index];
        size_t place = 0;
        while (place < sorted && strcmp(labels[place].key, label.key) < 0) {
            place++;
        }
        if (place == sorted || labels[place].key != label.key) {
            memmove(&labels[place + 1], &labels[place], (sorted++ - place) * sizeof(label));
        }
        labels[place] = label;
    }
    return sorted;
}

uint32_t builder_label_set(struct builder *builder, struct profile_label *labels, size_t count) {
    struct profile *profile = builder->profile;
    count = sort_labels(labels, count);
    uint32_t index = intern_id(&builder->label_sets, labels, count * sizeof(*labels));
    if (index == profile->label_sets.count) {
        *ARRAY_APPEND(profile->label_sets) = (struct profile_label_set){
            arena_copy(&profile->arena, labels, count * sizeof(*labels)), .count = count};
    }
    return index;
}

uint32_t builder_titled_set(struct builder *builder, uint32_t set, const char *title) {
    struct profile *profile = builder->profile;
    const uintptr_t identity[] = {set, (uintptr_t)title, 0}; /* no list of pairs has this size */
    uint32_t index = intern_id(&builder->label_sets, identity, sizeof(identity));
    if (index == profile->label_sets.count) {
        struct profile_label_set titled = profile->label_sets.items[set];
        titled.title = title;
        *ARRAY_APPEND(profile->label_sets) = titled;
    }
    return index;
}

uint32_t builder_sample(struct builder *builder, const struct profile_sample *sample) {
    struct profile *profile = builder->profile;
    uint64_t owner = (uint64_t)sample->thread << 32 | sample->labels;
    uint64_t place = (uint64_t)sample->lock << 32 | sample->stack;
    uint32_t index = map_intern(&builder->samples, place, owner, profile->samples.count);
    if (index == profile->samples.count) {
        *ARRAY_APPEND(profile->samples) = *sample;
    } else {
        profile_sample_add(&profile->samples.items[index], sample);
    }
    return index;
}

bool builder_admit_weight(struct builder *builder, uint64_t weight) {
    if (weight > INT64_MAX - builder->weight_read) {
        return false;
    }
    builder->weight_read += weight;
    return true;
}

bool builder_note(struct builder *builder, const struct profile_note *note) {
    struct profile *profile = builder->profile;
    size_t count = profile->notes.count;
    if (map_intern(&builder->notes, (uintptr_t)note->text, 0, count) != count) {
        return false;
    }
    *ARRAY_APPEND(profile->notes) = *note;
    return true;
}

void builder_warn(struct builder *builder, enum profile_note_source source, const char *format,
                  ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    struct profile_note note = {builder_text(builder, text, strlen(text)), source, PROFILE_NONE,
                                true};
    free(text);
    if (builder_note(builder, &note) && ++builder->warnings_shown <= MAX_WARNINGS_SHOWN) {
        message_warning("%s", note.text);
    }
}
