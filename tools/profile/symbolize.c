#include "tools/profile/symbolize.h"

#include <stdlib.h>

#include "tools/base/message.h"
#include "tools/profile/functions.h"
#include "tools/symbols/symbols.h"

static void warn(void *builder, const char *message) {
    builder_warn(builder, PROFILE_NOTE_SYMBOLS, "%s", message);
}

/* NULL for a module that has nothing to look names up in. */
static struct symbol_module *open_module(struct symbolizer *symbolizer,
                                         const struct profile *profile,
                                         const struct profile_module *module) {
    if (module->kind == PROFILE_MODULE_JIT) {
        const struct profile_process *process = &profile->processes.items[module->process];
        struct symbol_process_identity identity = {.pid = process->pid,
                                                   .working_directory = process->directory,
                                                   .started_ns = process->start_real_ns,
                                                   .ended_ns = process->end_real_ns};
        return symbolizer_open_jit(symbolizer, &identity);
    }
    if (module->kind == PROFILE_MODULE_KERNEL) {
        return symbolizer_open_kernel(symbolizer,
                                      profile->processes.items[module->process].boot_id);
    }
    if (module->kind != PROFILE_MODULE_FILE) {
        return NULL;
    }
    struct symbol_module_identity identity = {
        .path = module->path,
        .build_id = module->build_id,
        .build_id_size = module->build_id_size,
        .file_size = module->file_size,
        .modified_ns = module->modified_ns,
        .image = module->image_size > 0 ? module->image : NULL,
        .image_size = module->image_size,
    };
    return symbolizer_open_module(symbolizer, &identity);
}

/* `locations` are all those of one module, by address. */
static void resolve_module(struct function_index *index, struct symbol_module *module,
                           struct profile_location **locations, size_t count) {
    uint64_t *addresses = memory_zeroed(count, sizeof(*addresses));
    struct symbol_chain *chains = memory_zeroed(count, sizeof(*chains));
    for (size_t position = 0; position < count; position++) {
        addresses[position] = locations[position]->address;
    }
    symbol_module_resolve(module, addresses, count, chains);
    for (size_t position = 0; position < count; position++) {
        functions_attach(index, locations[position], &chains[position]);
    }
    free(chains);
    free(addresses);
}

static int compare_locations(const void *left_pointer, const void *right_pointer) {
    const struct profile_location *left = *(struct profile_location *const *)left_pointer;
    const struct profile_location *right = *(struct profile_location *const *)right_pointer;
    if (left->module != right->module) {
        return left->module < right->module ? -1 : 1;
    }
    return (left->address > right->address) - (left->address < right->address);
}

static void resolve_modules(struct function_index *index, struct symbolizer *symbolizer) {
    struct profile *profile = index->builder->profile;
    size_t count = profile->locations.count;
    struct profile_location **sorted = memory_zeroed(count, sizeof(struct profile_location *));
    for (size_t position = 0; position < count; position++) {
        sorted[position] = &profile->locations.items[position];
    }
    qsort(sorted, count, sizeof(struct profile_location *), compare_locations);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end]->module == sorted[first]->module) {
            end++;
        }
        const struct profile_module *module = &profile->modules.items[sorted[first]->module];
        message_progress("naming the code of", module->name, first, count);
        struct symbol_module *symbols = open_module(symbolizer, profile, module);
        if (symbols != NULL) {
            resolve_module(index, symbols, &sorted[first], end - first);
        }
    }
    free(sorted);
}

void symbolize_profile(struct builder *builder) {
    const struct load_options *options = builder->options;
    struct function_index index = {.builder = builder};
    if (!options->skip_symbols && !builder->profile->is_folded) {
        struct symbolizer *symbolizer = symbolizer_create(&(struct symbolizer_options){
            .sysroot = options->sysroot,
            .debug_dirs = options->debug_dirs.items,
            .debug_dir_count = options->debug_dirs.count,
            .warn = warn,
            .context = builder,
        });
        resolve_modules(&index, symbolizer);
        symbolizer_destroy(symbolizer);
    }
    functions_finish(&index);
}
