#include "tools/reader/symbolize_set.h"

#include <stdlib.h>
#include <string.h>

#include "tools/reader/symbolize.h"

#define APPEND_ALL(target, source)                               \
    for (size_t copied = 0; copied < (source).count; copied++) { \
        *ARRAY_APPEND(target) = (source).items[copied];          \
    }

/* The builder tells modules apart by the addresses of its own strings. */
static uint32_t share_module(struct builder *builder, struct profile_module module) {
    struct intern_table *strings = &builder->profile->strings;
    module.name = intern_string(strings, module.name);
    module.path = intern_string(strings, module.path);
    if (module.kind == PROFILE_MODULE_FILE) {
        module.build_id =
            (const uint8_t *)intern_bytes(strings, module.build_id, module.build_id_size);
        module.image = (const uint8_t *)intern_bytes(strings, module.image, module.image_size);
        module.exports =
            (const uint8_t *)intern_bytes(strings, module.exports, module.exports_size);
    }
    return builder_module(builder, &module);
}

/* Returns the shared location for each of the profile's; the caller frees that. Its locks get the
 * shared modules at once. */
static uint32_t *share_locations(struct builder *builder, struct profile *profile) {
    uint32_t *modules = memory_zeroed(profile->modules.count, sizeof(*modules));
    for (size_t index = 0; index < profile->modules.count; index++) {
        modules[index] = share_module(builder, profile->modules.items[index]);
    }
    uint32_t *places = memory_zeroed(profile->locations.count, sizeof(*places));
    for (size_t index = 0; index < profile->locations.count; index++) {
        const struct profile_location *location = &profile->locations.items[index];
        if (location->imported != NULL) {
            places[index] = (uint32_t)builder->profile->locations.count;
            struct profile_location *copy = ARRAY_APPEND(builder->profile->locations);
            *copy = *location;
            copy->module = modules[location->module];
            continue;
        }
        places[index] =
            location->mark != PROFILE_MARK_NONE
                ? builder_mark_location(builder, location->mark)
                : builder_location(builder, modules[location->module], location->address);
    }
    for (size_t index = 0; index < profile->locks.count; index++) {
        profile->locks.items[index].module = modules[profile->locks.items[index].module];
    }
    free(modules);
    return places;
}

static void take_names(struct profile *profile, const struct profile *shared,
                       const uint32_t *places) {
    for (size_t index = 0; index < profile->locations.count; index++) {
        profile->locations.items[index] = shared->locations.items[places[index]];
    }
    profile->modules.count = 0;
    APPEND_ALL(profile->modules, shared->modules);
    APPEND_ALL(profile->functions, shared->functions);
    APPEND_ALL(profile->notes, shared->notes);
    memcpy(profile->role_functions, shared->role_functions, sizeof(profile->role_functions));
}

void symbolize_set(struct profile_set *set, const struct load_options *options) {
    struct builder builder;
    builder_start(&builder, &set->shared, options);
    set->shared.imported_from = set->items[0].imported_from;
    APPEND_ALL(set->shared.processes, set->items[0].processes);
    APPEND_ALL(set->shared.scripts, set->items[0].scripts); /* every reading numbers them alike */
    APPEND_ALL(set->shared.packed, set->items[0].packed);
    uint32_t **places = memory_zeroed(set->count, sizeof(*places));
    for (size_t index = 0; index < set->count; index++) {
        places[index] = share_locations(&builder, &set->items[index]);
    }
    builder_end_reading(&builder);
    symbolize_profile(&builder);
    builder_free(&builder);
    for (size_t index = 0; index < set->count; index++) {
        take_names(&set->items[index], &set->shared, places[index]);
        free(places[index]);
    }
    free(places);
}
