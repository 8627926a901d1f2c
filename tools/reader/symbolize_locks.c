#include "tools/reader/symbolize_locks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/reader/symbolize.h"

struct lock_naming {
    struct profile *profile;
    bool full_names;
    struct map locks; /* by module and address */
};

static const char *describe(const struct lock_naming *naming, const struct symbol_frame *variable,
                            uint64_t address) {
    const char *name = naming->full_names ? variable->full_name : variable->name;
    char *raw = address > variable->start
                    ? memory_format("%s+0x%" PRIx64, name, address - variable->start)
                    : memory_copy_string(name);
    /* CPython builds its other locks from semaphores and atomics. */
    if (strcmp(variable->name, "_PyRuntime") == 0) {
        char *place = raw;
        raw = memory_format("the GIL's mutex (%s)", place);
        free(place);
    }
    char *clean = text_clean(raw, strlen(raw));
    const char *text = intern_string(&naming->profile->strings, clean);
    free(clean);
    free(raw);
    return text;
}

static void name_module(void *context, const struct module_names *names) {
    struct lock_naming *naming = context;
    for (size_t index = 0; index < names->count; index++) {
        const struct symbol_chain *chain = &names->chains[index];
        uint64_t address = names->addresses[index];
        uint32_t lock = map_find(&naming->locks, names->locations[index]->module, address);
        if (chain->count > 0 && chain->frames->named) {
            naming->profile->locks.items[lock].name = describe(naming, chain->frames, address);
        }
    }
}

void symbolize_locks(struct profile *profile, const struct load_options *options) {
    struct lock_naming naming = {.profile = profile, .full_names = options->full_names};
    for (size_t index = 0; index < profile->locks.count; index++) {
        const struct profile_lock *lock = &profile->locks.items[index];
        map_set(&naming.locks, lock->module, lock->address, index);
    }
    symbolize_variables(profile, options, name_module, &naming);
    message_progress_end();
    map_free(&naming.locks);
    profile->has_lock_names = true;
}
