#include "tools/reader/symbolize.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/profile/functions.h"
#include "tools/reader/call_sites.h"
#include "tools/reader/pack_reader.h"

struct naming {
    struct profile *profile;
    struct profile_location *locations;
    size_t count;
    bool is_of_data;
    const struct load_options *options;
    struct symbolizer *symbolizer;
    struct pack_reader packed;
    struct string_list warnings; /* about the current module */
};

static void note_warning(void *context, const char *message) {
    struct naming *naming = context;
    *ARRAY_APPEND(naming->warnings) = intern_string(&naming->profile->strings, message);
}

struct symbolizer *symbolize_start(const struct load_options *options,
                                   void (*warn)(void *context, const char *message),
                                   void *context) {
    return symbolizer_create(&(struct symbolizer_options){
        .sysroot = options->sysroot,
        .debug_dirs = options->debug_dirs.items,
        .debug_dir_count = options->debug_dirs.count,
        .warn = warn,
        .context = context,
    });
}

/* Between its fork and its exec, a child runs the code that its parent generated. */
static const struct profile_process *find_generator(const struct profile *profile,
                                                    const struct profile_process *child) {
    if (!child->ended_in_exec) {
        return child;
    }
    const struct profile_process *parent = NULL;
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *other = &profile->processes.items[index];
        if (other->run != child->run || other->start_real_ns >= child->start_real_ns) {
            continue;
        }
        if (other->pid == child->pid) {
            return child;
        }
        if (other->pid == child->parent_pid &&
            (parent == NULL || other->start_real_ns > parent->start_real_ns)) {
            parent = other;
        }
    }
    return parent != NULL && strcmp(parent->name, child->name) == 0 ? parent : child;
}

struct symbol_module *symbolize_open_module(struct symbolizer *symbolizer,
                                            const struct profile *profile,
                                            const struct profile_module *module) {
    const struct profile_process *process = &profile->processes.items[module->process];
    if (module->kind == PROFILE_MODULE_KERNEL) {
        return symbolizer_open_kernel(symbolizer, process->boot_id);
    }
    if (module->kind == PROFILE_MODULE_JIT) {
        process = find_generator(profile, process);
        struct symbol_process_identity identity = {
            .pid = process->pid,
            .working_directory = process->directory,
            .started_ns = process->start_real_ns,
            .ended_ns = process->end_real_ns,
        };
        return symbolizer_open_jit(symbolizer, &identity);
    }
    struct symbol_module_identity identity = {
        .path = module->path,
        .build_id = module->build_id,
        .build_id_size = module->build_id_size,
        .file_size = module->file_size,
        .modified_ns = module->modified_ns,
        .image = module->image_size > 0 ? module->image : NULL,
        .image_size = module->image_size,
        .exports = {module->exports, module->exports_size, module->exported_symbols_size},
    };
    return symbolizer_open_module(symbolizer, &identity);
}

/* Whether this machine could know more than was packed: it may have the debug files that the
 * recording one lacked. */
static bool is_worth_looking_up(const struct module_names *names, size_t packed_warnings) {
    enum chain_detail full = names->module->kind == PROFILE_MODULE_FILE ? CHAIN_SCOPES : CHAIN_NAME;
    bool has_full = false;
    for (size_t position = 0; position < names->count; position++) {
        enum chain_detail detail = pack_chain_detail(&names->chains[position]);
        if (detail == CHAIN_ABSENT) {
            return true;
        }
        has_full |= detail >= full;
    }
    return !has_full || packed_warnings > 0;
}

/* Each address keeps the chain that says more. A source's warnings count only if it was used. */
static void resolve_module(struct naming *naming, struct module_names *names) {
    struct string_list packed_warnings = pack_reader_find(
        &naming->packed, names->module, names->addresses, names->count, names->chains);
    bool extended = false;
    bool improved = false;
    if (is_worth_looking_up(names, packed_warnings.count)) {
        struct symbol_chain *found = memory_zeroed(names->count, sizeof(*found));
        names->source = symbolize_open_module(naming->symbolizer, naming->profile, names->module);
        (naming->is_of_data ? symbol_module_resolve_variables : symbol_module_resolve)(
            names->source, names->addresses, names->count, found);
        for (size_t position = 0; position < names->count; position++) {
            enum chain_detail known = pack_chain_detail(&names->chains[position]);
            if (pack_chain_detail(&found[position]) > known) {
                names->chains[position] = found[position];
                extended |= known == CHAIN_ABSENT;
                improved |= known != CHAIN_ABSENT;
            }
        }
        free(found);
    }
    if (!extended && !improved) {
        naming->warnings.count = 0;
    }
    for (size_t index = 0; index < packed_warnings.count && !improved; index++) {
        *ARRAY_APPEND(naming->warnings) = packed_warnings.items[index];
    }
    names->warnings = naming->warnings;
    naming->warnings = (struct string_list){0};
}

static int compare_locations(const void *left_pointer, const void *right_pointer) {
    const struct profile_location *left = *(struct profile_location *const *)left_pointer;
    const struct profile_location *right = *(struct profile_location *const *)right_pointer;
    if (left->module != right->module) {
        return left->module < right->module ? -1 : 1;
    }
    return (left->address > right->address) - (left->address < right->address);
}

static bool is_wanted(const struct load_options *options, const struct profile_module *module) {
    static const char *const system_files[] = {"/usr/lib*/*", "/usr/bin/*", "/usr/sbin/*", "/lib/*",
                                               "/lib64/*",    "/bin/*",     "/sbin/*",     NULL};
    if (options->only_own_files) {
        return module->kind == PROFILE_MODULE_FILE &&
               !(module->flags & (FORMAT_MODULE_IS_VDSO | FORMAT_MODULE_IS_AGENT)) &&
               !text_matches_any(module->path, system_files, 0);
    }
    return !options->only_generated_code || module->kind == PROFILE_MODULE_JIT;
}

static void visit_modules(struct naming *naming,
                          void (*visit)(void *context, const struct module_names *names),
                          void *context) {
    struct profile *profile = naming->profile;
    size_t count = naming->count;
    struct profile_location **sorted = memory_zeroed(count, sizeof(struct profile_location *));
    uint64_t *addresses = memory_zeroed(count, sizeof(*addresses));
    struct symbol_chain *chains = memory_zeroed(count, sizeof(*chains));
    for (size_t position = 0; position < count; position++) {
        sorted[position] = &naming->locations[position];
    }
    qsort(sorted, count, sizeof(struct profile_location *), compare_locations);
    ARRAY(struct module_names) modules = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && sorted[end]->module == sorted[first]->module; end++) {
            addresses[end] = sorted[end]->address;
        }
        struct module_names names = {.module = &profile->modules.items[sorted[first]->module],
                                     .locations = &sorted[first],
                                     .addresses = &addresses[first],
                                     .chains = &chains[first],
                                     .count = end - first};
        if (names.module->kind != PROFILE_MODULE_NONE &&
            names.module->kind != PROFILE_MODULE_SCRIPT &&
            names.module->kind != PROFILE_MODULE_LOST && is_wanted(naming->options, names.module)) {
            message_progress("naming the code of", names.module->name, first, count);
            resolve_module(naming, &names);
            *ARRAY_APPEND(modules) = names;
        }
    }
    struct arena arena = {0};
    if (!naming->is_of_data) {
        call_sites_read(profile, modules.items, modules.count, &arena);
    }
    for (size_t index = 0; index < modules.count; index++) {
        visit(context, &modules.items[index]);
        free(modules.items[index].warnings.items);
    }
    arena_free(&arena);
    free(modules.items);
    free(chains);
    free(addresses);
    free(sorted);
}

static bool name_all(struct naming *naming, const struct load_options *options,
                     void (*visit)(void *context, const struct module_names *names),
                     void *context) {
    bool sound = pack_reader_start(&naming->packed, naming->profile);
    naming->options = options;
    naming->symbolizer = symbolize_start(options, note_warning, naming);
    visit_modules(naming, visit, context);
    symbolizer_destroy(naming->symbolizer);
    pack_reader_free(&naming->packed);
    free(naming->warnings.items);
    return sound;
}

bool symbolize_modules(struct profile *profile, const struct load_options *options,
                       void (*visit)(void *context, const struct module_names *names),
                       void *context) {
    struct naming naming = {profile, profile->locations.items, .count = profile->locations.count};
    return name_all(&naming, options, visit, context);
}

void symbolize_variables(struct profile *profile, const struct load_options *options,
                         void (*visit)(void *context, const struct module_names *names),
                         void *context) {
    ARRAY(struct profile_location) places = {0};
    for (size_t index = 0; index < profile->locks.count; index++) {
        const struct profile_lock *lock = &profile->locks.items[index];
        if (profile->modules.items[lock->module].kind == PROFILE_MODULE_FILE) {
            *ARRAY_APPEND(places) =
                (struct profile_location){.module = lock->module, .address = lock->address};
        }
    }
    if (places.count > 0) {
        struct naming naming = {profile, places.items, places.count, .is_of_data = true};
        name_all(&naming, options, visit, context);
    }
    free(places.items);
}

static void attach_module(void *context, const struct module_names *names) {
    struct function_index *index = context;
    /* The agent's frames are never shown, so a later build of it is nothing to warn of. */
    bool is_shown = (names->module->flags & FORMAT_MODULE_IS_AGENT) == 0;
    for (size_t warning = 0; is_shown && warning < names->warnings.count; warning++) {
        builder_warn(index->builder, PROFILE_NOTE_SYMBOLS, "%s", names->warnings.items[warning]);
    }
    for (size_t position = 0; position < names->count; position++) {
        functions_attach(index, names->locations[position], &names->chains[position]);
    }
}

void symbolize_profile(struct builder *builder) {
    const struct load_options *options = builder->options;
    struct function_index index = {.builder = builder};
    struct profile *profile = builder->profile;
    for (size_t id = 0; id < profile->locations.count; id++) {
        struct profile_location *location = &profile->locations.items[id];
        if (location->imported != NULL) {
            functions_attach(&index, location, location->imported);
        }
    }
    if (!options->skip_symbols && !profile->is_folded && profile->imported_from == NULL &&
        !symbolize_modules(builder->profile, options, attach_module, &index)) {
        builder_warn(builder, PROFILE_NOTE_SYMBOLS,
                     "Some packed names are malformed, and are left out. Run xagent pack again "
                     "where the binaries are.");
    }
    functions_finish(&index);
}
