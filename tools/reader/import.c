#include "tools/reader/import.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"
#include "tools/symbols/names.h"

/* A few bytes of a file can stand for a long name or a long inline chain, so the size of the file
 * does not bound these sums. */
enum { MAX_FRAMES = 8 << 20, MAX_NAME_BYTES = 512 << 20, MAX_THREADS = 1 << 20 };
enum { KEY_HEAD = 2, KEY_PER_FRAME = 5 };

bool import_refuse(struct import *import, const char *problem) {
    if (import->problem == NULL) {
        import->problem = problem;
    }
    return false;
}

const char *import_string(struct import *import, const void *bytes, size_t size) {
    if (size > IMPORT_MAX_NAME_SIZE) {
        size = import_refuse(import, "a name is longer than 64 KiB");
    }
    return intern_bytes(&import->builder->profile->strings, bytes, size);
}

static bool admit_name(struct import *import, const char *name) {
    import->name_bytes += name != NULL ? strlen(name) : 0;
    return import->name_bytes <= MAX_NAME_BYTES ||
           import_refuse(import, "the names of its frames and threads add up to more than 512 MiB");
}

static bool admit_frames(struct import *import, size_t count) {
    import->frames += count;
    return import->frames <= MAX_FRAMES ||
           import_refuse(import, "its distinct stacks have more than 8 million frames");
}

static const char *clean(struct import *import, const char *name) {
    return builder_text(import->builder, name, admit_name(import, name) ? strlen(name) : 0);
}

void import_settle_names(struct import_survey *survey) {
    struct import_event *events = survey->events.items;
    bool collides[IMPORT_MAX_EVENTS] = {0};
    for (size_t index = 0; index < survey->events.count; index++) {
        for (size_t other = 0; other < survey->events.count; other++) {
            collides[index] |= other != index && events[other].name == events[index].name;
        }
    }
    for (size_t index = 0; index < survey->events.count; index++) {
        events[index].name = collides[index] ? events[index].spelling : events[index].name;
    }
}

const struct import_event *import_chosen_event(const struct import *import,
                                               const struct import_survey *survey) {
    for (size_t index = 0; index < survey->events.count; index++) {
        if (survey->events.items[index].name == import->builder->profile->event) {
            return &survey->events.items[index];
        }
    }
    return NULL;
}

uint32_t import_module(struct import *import, const char *path, struct profile_module module) {
    if (*path == '\0' || strcmp(path, "[unknown]") == 0) {
        return PROFILE_NO_MODULE;
    }
    if (strncmp(path, "[kernel", strlen("[kernel")) == 0) {
        module.kind = PROFILE_MODULE_KERNEL;
        module.name = intern_string(&import->builder->profile->strings, "[kernel]");
        module.path = import_string(import, "", 0);
    } else {
        module.kind = PROFILE_MODULE_FILE;
        module.name = clean(import, text_base_name(path));
        module.path = path;
    }
    return builder_module(import->builder, &module);
}

static uint32_t owner_id(struct import *import, uint64_t scope, uint64_t id, const char *name) {
    const uint64_t key[] = {scope, id, (uintptr_t)name};
    if (import->owners.entries.count >= MAX_THREADS) {
        return import_refuse(import, "it has more than a million threads and processes");
    }
    return intern_id(&import->owners, key, sizeof(key));
}

uint32_t import_process(struct import *import, uint64_t pid, const char *name) {
    struct profile *profile = import->builder->profile;
    size_t known = profile->processes.count;
    uint32_t index = builder_process(import->builder, owner_id(import, PROFILE_NONE, pid, name));
    if (index == known) {
        profile->processes.items[index].pid = pid;
        profile->processes.items[index].name = clean(import, name);
    }
    return index;
}

uint32_t import_thread(struct import *import, uint32_t process, uint64_t tid, const char *name) {
    struct profile *profile = import->builder->profile;
    size_t known = profile->threads.count;
    uint64_t serial = name != NULL ? owner_id(import, process, tid, name) + 1 : 0;
    uint32_t index = builder_thread(import->builder, process, serial);
    if (index == known && name != NULL) {
        profile->threads.items[index].tid = tid;
        profile->threads.items[index].name = clean(import, name);
    }
    return index;
}

/* xagent's own exports call code without a symbol module+0xOFFSET. */
static bool is_stand_in(const char *name, const char *module) {
    size_t length = strlen(module);
    return strncmp(name, module, length) == 0 && strncmp(name + length, "+0x", 3) == 0;
}

static void complete_frame(struct import *import, const struct profile_location *location,
                           struct symbol_frame *frame) {
    struct intern_table *strings = &import->builder->profile->strings;
    const char *module = import->builder->profile->modules.items[location->module].name;
    if (frame->name == NULL) {
        char *name =
            memory_format("%s%s0x%" PRIx64, module, *module != '\0' ? "+" : "", location->address);
        frame->name = intern_string(strings, name);
        free(name);
    } else {
        frame->named = !is_stand_in(frame->name, module);
    }
    const char *symbol = frame->linkage_name != NULL ? frame->linkage_name : frame->name;
    if (admit_name(import, frame->name) && admit_name(import, frame->linkage_name) &&
        admit_name(import, frame->file) && admit_name(import, frame->definition_file) &&
        name_is_mangled(symbol)) {
        struct symbol_frame demangled = {0};
        name_frame(&import->names, symbol, &demangled);
        frame->name = frame->name == symbol ? intern_string(strings, demangled.name) : frame->name;
        frame->full_name = intern_string(strings, demangled.full_name);
        frame->linkage_name = symbol;
        admit_name(import, frame->full_name);
    }
}

static uint32_t add_location(struct import *import, uint32_t module, uint64_t address,
                             const struct symbol_frame *given, size_t count) {
    struct profile *profile = import->builder->profile;
    if (module == PROFILE_NO_MODULE && count == 1 && given->name != NULL &&
        profile_mark_named(given->name) != PROFILE_MARK_NONE) {
        return builder_mark_location(import->builder, profile_mark_named(given->name));
    }
    struct symbol_frame *frames = arena_copy(&profile->arena, given, count * sizeof(*given));
    struct symbol_chain chain = {.frames = frames, .count = count};
    struct profile_location location = {
        .module = module,
        .address = address,
        .imported = arena_copy(&profile->arena, &chain, sizeof(chain)),
    };
    for (size_t index = 0; index < count; index++) {
        frames[index].inlined = index + 1 < count;
        complete_frame(import, &location, &frames[index]);
    }
    admit_frames(import, count);
    *ARRAY_APPEND(profile->locations) = location;
    return (uint32_t)profile->locations.count - 1;
}

/* An address does not identify a location here: many tools give none, or reuse them. */
uint32_t import_location(struct import *import, uint32_t module, uint64_t address,
                         const struct symbol_frame *frames, size_t count) {
    static const struct symbol_frame nameless;
    if (count > SYMBOL_MAX_FRAMES) {
        count = import_refuse(import, "an address has more than 255 inlined frames");
    }
    if (count == 0) {
        frames = &nameless;
        count = 1;
    }
    uint64_t key[KEY_HEAD + KEY_PER_FRAME * SYMBOL_MAX_FRAMES];
    size_t size = 0;
    key[size++] = module;
    key[size++] = address;
    for (const struct symbol_frame *frame = frames; frame < frames + count; frame++) {
        key[size++] = (uintptr_t)frame->name;
        key[size++] = (uintptr_t)frame->linkage_name;
        key[size++] = (uintptr_t)frame->file;
        key[size++] = (uintptr_t)frame->definition_file;
        key[size++] = (uint64_t)frame->definition_line << 32 | frame->line;
    }
    uint32_t id = intern_id(&import->locations, key, size * sizeof(*key));
    if (id == import->location_indexes.count) {
        *ARRAY_APPEND(import->location_indexes) =
            add_location(import, module, address, frames, count);
    }
    return import->location_indexes.items[id];
}

uint32_t import_stack(struct import *import, const uint32_t *locations, size_t count) {
    struct builder *builder = import->builder;
    struct profile *profile = builder->profile;
    uint32_t stack = PROFILE_EMPTY_STACK;
    size_t depth = 0;
    while (count-- > 0 && import->problem == NULL) {
        const struct profile_location *location = &profile->locations.items[locations[count]];
        size_t frames = location->imported != NULL ? location->imported->count : 1;
        size_t known = profile->stacks.count;
        depth += frames;
        if (depth > IMPORT_MAX_DEPTH) {
            import_refuse(import, "a stack has more than 65,534 frames");
        } else if (stack == PROFILE_EMPTY_STACK && location->mark == PROFILE_MARK_TRUNCATED) {
            stack = builder_root(builder, (enum format_stop)PROFILE_STOP_UNSTATED);
        } else {
            stack = builder_stack(builder, stack, locations[count]);
        }
        admit_frames(import, stack == known ? frames : 0);
    }
    return stack != PROFILE_EMPTY_STACK ? stack
                                        : builder_mark(builder, stack, PROFILE_MARK_UNKNOWN);
}

bool import_is_in_range(const struct import *import, uint64_t time_ns) {
    const struct profile_filter *filter = &import->builder->options->filter;
    return time_ns >= filter->from_ns && (filter->until_ns == 0 || time_ns < filter->until_ns);
}

bool import_tally(struct import *import, struct profile_sample *sample, uint64_t counted) {
    struct profile *profile = import->builder->profile;
    /* No sum of any of the three may overflow. */
    uint64_t largest = sample->weight > counted ? sample->weight : counted;
    if (!builder_admit_weight(import->builder, largest > sample->count ? largest : sample->count)) {
        return import_refuse(import, "its values add up to 2^63 or more");
    }
    struct profile_thread *thread = &profile->threads.items[sample->thread];
    sample->estimate.blocks = (double)counted;
    thread->recorded_weight += sample->weight;
    sample->weight = profile->is_counted ? counted : sample->weight;
    thread->weight += sample->weight;
    thread->samples += sample->count;
    if (thread->samples > 0) {
        thread->period = thread->weight / thread->samples;
        thread->recorded_period = thread->recorded_weight / thread->samples;
    }
    return true;
}

void import_free(struct import *import) {
    intern_free(&import->locations);
    free(import->location_indexes.items);
    intern_free(&import->owners);
    intern_free(&import->names.strings);
    arena_free(&import->names.arena);
}
