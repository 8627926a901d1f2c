#include "tools/symbols/symbols.h"

#include <libelf.h>
#include <stdlib.h>

#include "tools/symbols/context.h"
#include "tools/symbols/debug_folders.h"
#include "tools/symbols/debuginfod.h"
#include "tools/symbols/elf_module.h"
#include "tools/symbols/jit.h"
#include "tools/symbols/kernel.h"

struct symbol_module {
    struct symbol_context *context;
    struct symbol_module *next;
    enum { MODULE_ELF, MODULE_JIT, MODULE_KERNEL } kind;
    union {
        struct elf_module *elf;
        struct symbol_process_identity process;
        const char *boot_id;
    };
};

struct symbolizer {
    struct symbol_context context;
    struct symbol_module *modules;
};

struct symbolizer *symbolizer_create(const struct symbolizer_options *options) {
    struct symbolizer *symbolizer = memory_zeroed(1, sizeof *symbolizer);
    struct symbol_context *context = &symbolizer->context;
    const char **directories =
        arena_allocate(&context->arena, options->debug_dir_count, sizeof *directories);
    for (size_t i = 0; i < options->debug_dir_count; i++)
        directories[i] = intern_string(&context->strings, options->debug_dirs[i]);
    context->options = *options;
    context->options.debug_dirs = directories;
    context->options.sysroot = intern_string(&context->strings, options->sysroot);
    elf_version(EV_CURRENT);
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer) {
    if (symbolizer == NULL)
        return;
    for (struct symbol_module *module = symbolizer->modules; module; module = module->next) {
        if (module->kind == MODULE_ELF)
            elf_module_close(module->elf);
    }
    debug_folders_close(symbolizer->context.debug_folders);
    debuginfod_close(symbolizer->context.debuginfod);
    intern_free(&symbolizer->context.warnings);
    intern_free(&symbolizer->context.strings);
    arena_free(&symbolizer->context.arena);
    free(symbolizer);
}

static struct symbol_module *add_module(struct symbolizer *symbolizer,
                                        struct symbol_module module) {
    module.context = &symbolizer->context;
    module.next = symbolizer->modules;
    symbolizer->modules = arena_copy(&symbolizer->context.arena, &module, sizeof module);
    return symbolizer->modules;
}

struct symbol_module *symbolizer_open_module(struct symbolizer *symbolizer,
                                             const struct symbol_module_identity *identity) {
    struct elf_module *elf = elf_module_open(&symbolizer->context, identity);
    return add_module(symbolizer, (struct symbol_module){.kind = MODULE_ELF, .elf = elf});
}

struct symbol_module *symbolizer_open_jit(struct symbolizer *symbolizer,
                                          const struct symbol_process_identity *identity) {
    struct symbol_module module = {.kind = MODULE_JIT, .process = *identity};
    module.process.working_directory =
        intern_string(&symbolizer->context.strings, identity->working_directory);
    return add_module(symbolizer, module);
}

struct symbol_module *symbolizer_open_kernel(struct symbolizer *symbolizer, const char *boot_id) {
    const char *kept = intern_string(&symbolizer->context.strings, boot_id != NULL ? boot_id : "");
    return add_module(symbolizer, (struct symbol_module){.kind = MODULE_KERNEL, .boot_id = kept});
}

void symbol_module_resolve(struct symbol_module *module, const uint64_t *addresses, size_t count,
                           struct symbol_chain *chains) {
    if (count == 0)
        return;
    switch (module->kind) {
    case MODULE_ELF:
        for (size_t i = 0; i < count; i++)
            chains[i] = elf_module_resolve(module->elf, addresses[i]);
        break;
    case MODULE_JIT:
        jit_resolve(module->context, &module->process, addresses, count, chains);
        break;
    case MODULE_KERNEL:
        kernel_resolve(module->context, module->boot_id, addresses, count, chains);
        break;
    }
}

const char *symbol_module_callee(struct symbol_module *module, uint64_t address) {
    return module->kind == MODULE_ELF ? elf_module_callee(module->elf, address) : NULL;
}

void symbol_module_resolve_variables(struct symbol_module *module, const uint64_t *addresses,
                                     size_t count, struct symbol_chain *chains) {
    for (size_t i = 0; i < count && module->kind == MODULE_ELF; i++)
        chains[i] = elf_module_resolve_variable(module->elf, addresses[i]);
}

bool symbol_module_function_code(struct symbol_module *module, uint64_t address,
                                 struct symbol_code *code) {
    return module->kind == MODULE_ELF && elf_module_function_code(module->elf, address, code);
}
