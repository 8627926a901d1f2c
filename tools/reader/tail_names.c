#include "tools/reader/tail_names.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tools/reader/pack_reader.h"
#include "tools/reader/symbolize.h"

enum {
    MOST_CHAINS = 200000, /* past these, a new tail also starts with no names */
    MOST_MODULES = 500,
    /* Each lookup of generated or kernel code reads a whole file. This keeps that to 0.5%. */
    REST_PER_LOOKUP_TIME = 200,
};

static int64_t clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * (int64_t)UNITS_NS_PER_SECOND + now.tv_nsec;
}

static void note_warning(void *context, const char *message) {
    intern_string(context, message);
}

static uint32_t find_module(struct tail_names *names, const struct profile *profile,
                            const struct profile_module *module) {
    struct intern_table *table = &names->identities;
    bool is_generated = module->kind == PROFILE_MODULE_JIT;
    const uint64_t identity[] = {
        module->kind,
        is_generated ? profile->processes.items[module->process].image : 0,
        intern_id(table, module->path, strlen(module->path)),
        module->build_id_size > 0 ? intern_id(table, module->build_id, module->build_id_size) : 0,
        module->file_size,
        module->modified_ns};
    uint32_t id = intern_id(table, identity, sizeof(identity));
    while (names->modules.count <= id) {
        ARRAY_APPEND(names->modules);
    }
    return id;
}

static void look_up(struct tail_names *names, const struct profile *profile,
                    const struct profile_module *module, const uint64_t *addresses, size_t count) {
    uint32_t id = find_module(names, profile, module);
    struct tail_module *known = &names->modules.items[id];
    if (count == 0 || clock_ns(CLOCK_MONOTONIC) < known->next_lookup_ns) {
        return;
    }
    int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (known->source == NULL) {
        known->source = symbolize_open_module(names->symbolizer, profile, module);
    }
    struct symbol_chain *chains = memory_zeroed(count, sizeof(*chains));
    symbol_module_resolve(known->source, addresses, count, chains);
    for (size_t index = 0; index < count; index++) {
        map_set(&names->chain_indexes, id, addresses[index], names->chains.count);
        *ARRAY_APPEND(names->chains) = chains[index];
    }
    free(chains);
    if (module->kind != PROFILE_MODULE_FILE) {
        int64_t rest_ns = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) * REST_PER_LOOKUP_TIME;
        known->next_lookup_ns = clock_ns(CLOCK_MONOTONIC) + rest_ns;
    }
}

/* `locations` are of one module, by address, and `copies` are theirs. */
static void name_module(struct tail_names *names, struct pack_reader *packed,
                        const uint32_t *locations, struct profile_location *copies, size_t count) {
    const struct profile *profile = names->functions.builder->profile;
    const struct profile_module *module = &profile->modules.items[copies->module];
    uint32_t id = find_module(names, profile, module);
    struct symbol_chain *chains = memory_zeroed(count, sizeof(*chains));
    uint64_t *missing = memory_zeroed(count, sizeof(*missing));
    size_t missing_count = 0;
    for (size_t index = 0; index < count; index++) {
        missing[index] = copies[index].address;
    }
    pack_reader_find(packed, module, missing, count, chains);
    for (size_t index = 0; index < count; index++) {
        if (chains[index].count == 0 &&
            map_find(&names->chain_indexes, id, missing[index]) == MAP_ABSENT) {
            missing[missing_count++] = missing[index];
        }
    }
    look_up(names, profile, module, missing, missing_count);
    for (size_t index = 0; index < count; index++) {
        uint32_t found = map_find(&names->chain_indexes, id, copies[index].address);
        if (chains[index].count > 0 || found != MAP_ABSENT) {
            functions_attach(&names->functions, &copies[index],
                             found != MAP_ABSENT ? &names->chains.items[found] : &chains[index]);
        } else {
            names->named.items[locations[index]] = NULL;
            copies[index] = *names->waiting;
        }
    }
    free(missing);
    free(chains);
}

static int compare_locations(const void *left, const void *right, void *profile) {
    const struct profile_location *all = ((const struct profile *)profile)->locations.items;
    const struct profile_location *one = &all[*(const uint32_t *)left];
    const struct profile_location *other = &all[*(const uint32_t *)right];
    if (one->module != other->module) {
        return one->module < other->module ? -1 : 1;
    }
    return (one->address > other->address) - (one->address < other->address);
}

static void name_new(struct tail_names *names, uint32_t *locations, size_t count) {
    struct profile *profile = names->functions.builder->profile;
    qsort_r(locations, count, sizeof(*locations), compare_locations, profile);
    struct profile_location *copies = arena_allocate(&profile->arena, count, sizeof(*copies));
    struct pack_reader packed;
    pack_reader_start(&packed, profile);
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint32_t module = profile->locations.items[locations[first]].module;
        for (; end < count && profile->locations.items[locations[end]].module == module; end++) {
            copies[end] = profile->locations.items[locations[end]];
            names->named.items[locations[end]] = &copies[end];
        }
        enum profile_module_kind kind = profile->modules.items[module].kind;
        if (kind == PROFILE_MODULE_FILE || kind == PROFILE_MODULE_JIT ||
            kind == PROFILE_MODULE_KERNEL) {
            name_module(names, &packed, &locations[first], &copies[first], end - first);
        }
    }
    pack_reader_free(&packed);
    functions_attach_rest(&names->functions, copies, count);
}

static void begin_tail(struct tail_names *names, struct builder *builder) {
    if (names->symbolizer == NULL) {
        names->symbolizer = symbolize_start(builder->options, note_warning, &names->warnings);
    }
    names->functions.builder = builder;
    names->waiting = arena_allocate(&builder->profile->arena, 1, sizeof(*names->waiting));
    struct symbol_frame frame = {.name = "[not named yet]", .named = true};
    functions_attach(&names->functions, names->waiting,
                     &(struct symbol_chain){.frames = &frame, .count = 1});
}

void tail_names_add(struct tail_names *names, struct builder *builder, const uint32_t *locations,
                    size_t count) {
    if (names->functions.builder == NULL) {
        begin_tail(names, builder);
    }
    while (names->named.count < builder->profile->locations.count) {
        ARRAY_APPEND(names->named);
    }
    uint32_t *unnamed = memory_zeroed(count, sizeof(*unnamed));
    size_t unnamed_count = 0;
    for (size_t index = 0; index < count; index++) {
        if (names->named.items[locations[index]] == NULL) {
            unnamed[unnamed_count++] = locations[index];
        }
    }
    if (unnamed_count > 0) {
        name_new(names, unnamed, unnamed_count);
    }
    free(unnamed);
}

const struct profile_location *tail_names_get(const struct tail_names *names, uint32_t location) {
    return names->named.items[location] != NULL ? names->named.items[location] : names->waiting;
}

void tail_names_add_callee(struct tail_names *names, uint32_t location) {
    struct builder *builder = names->functions.builder;
    struct profile_location *caller = names->named.items[location];
    if (caller == NULL || caller->callee != NULL) {
        return;
    }
    const struct profile *profile = builder->profile;
    uint32_t id = find_module(names, profile, &profile->modules.items[caller->module]);
    struct symbol_module *source = names->modules.items[id].source;
    const char *callee = source != NULL ? symbol_module_callee(source, caller->address) : NULL;
    callee = callee != NULL ? callee : "";
    caller->callee = builder_text(builder, callee, strlen(callee));
}

static void free_tail_part(struct tail_names *names) {
    if (names->functions.builder != NULL) {
        names->functions.builder->profile->locations.count = 0; /* nobody needs their names */
        functions_finish(&names->functions);
    }
    names->functions = (struct function_index){0};
    names->named.count = 0;
}

void tail_names_end_tail(struct tail_names *names) {
    free_tail_part(names);
    if (names->chains.count > MOST_CHAINS || names->modules.count > MOST_MODULES) {
        tail_names_free(names);
    }
}

void tail_names_free(struct tail_names *names) {
    free_tail_part(names);
    if (names->symbolizer != NULL) {
        symbolizer_destroy(names->symbolizer);
    }
    intern_free(&names->identities);
    intern_free(&names->warnings);
    map_free(&names->chain_indexes);
    free(names->modules.items);
    free(names->chains.items);
    free(names->named.items);
    *names = (struct tail_names){0};
}
