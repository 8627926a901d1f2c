#include "tools/symbols/elf_module.h"

#include <stdlib.h>
#include <string.h>

#include "tools/symbols/debug_info.h"
#include "tools/symbols/dynamic_symbols.h"
#include "tools/symbols/go_functions.h"
#include "tools/symbols/labels.h"
#include "tools/symbols/locate.h"
#include "tools/symbols/mini_debug.h"
#include "tools/symbols/names.h"
#include "tools/symbols/plt.h"
#include "tools/symbols/shared_code.h"
#include "tools/symbols/variables.h"

struct elf_module {
    struct symbol_context *context;
    const char *name;
    /* Each of these may be NULL. */
    struct elf_file *binary;
    struct elf_file *debug_file;
    struct elf_file *mini_debug_file;
    struct elf_file *exports_file;
    struct debug_info *debug_info;

    struct symbol_table symbols;
    struct unwind_table unwind;
    struct labels labels;
    struct plt plt;
    struct go_table go;
    struct shared_code shared;
    struct variables variables; /* read at their first use */
    /* Addresses come in order, so this saves most of the demangling. */
    const struct elf_symbol *last_symbol;
    struct symbol_frame last_frame;
};

static void warn_of_corrupt_symbols(struct elf_module *module, const struct elf_file *file) {
    context_warn(module->context,
                 "a symbol table in %s is corrupt, so names are missing. Rebuild or reinstall it.",
                 file->path != NULL ? file->path : module->name);
}

static bool inflate_symbols(const struct elf_file *file, uint32_t type) {
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *section = NULL; elf_file_next_section(file, &section, &header, &name);) {
        if (header.sh_type == type &&
            !(elf_file_inflate(file, section) &&
              elf_file_inflate(file, elf_getscn(file->elf, header.sh_link))))
            return false;
    }
    return true;
}

static void add_symbols(struct elf_module *module, const struct elf_file *file, uint32_t type) {
    if (file != NULL &&
        !(inflate_symbols(file, type) && symbol_table_add(&module->symbols, file, type)))
        warn_of_corrupt_symbols(module, file);
}

static void load_symbols(struct elf_module *module) {
    add_symbols(module, module->debug_file, SHT_SYMTAB);
    if (module->symbols.symbols.count == 0)
        add_symbols(module, module->binary, SHT_SYMTAB);
    GElf_Shdr header;
    Elf_Scn *packed = module->symbols.symbols.count == 0 && module->binary != NULL
                          ? elf_file_section(module->binary, ".gnu_debugdata", &header)
                          : NULL;
    if (packed != NULL) {
        module->mini_debug_file = mini_debug_open(packed);
        if (module->mini_debug_file == NULL)
            warn_of_corrupt_symbols(module, module->binary);
        add_symbols(module, module->mini_debug_file, SHT_SYMTAB);
    }
    add_symbols(module, module->binary, SHT_DYNSYM);
    add_symbols(module, module->exports_file, SHT_DYNSYM);
    const struct elf_file *layout = module->binary != NULL ? module->binary : module->debug_file;
    symbol_table_finish(&module->symbols, layout != NULL ? layout : module->exports_file);
}

struct elf_module *elf_module_open(struct symbol_context *context,
                                   const struct symbol_module_identity *identity) {
    struct elf_module *module = memory_zeroed(1, sizeof *module);
    const char *name = basename(identity->path);
    module->context = context;
    module->name = intern_string(&context->strings, name[0] != '\0' ? name : "[unknown]");
    const char *problem = NULL;
    module->binary = locate_binary(context, identity, &problem);
    if (module->binary == NULL || !elf_file_has_dwarf(module->binary))
        module->debug_file = locate_debug_file(context, identity, module->binary);
    const struct elf_file *best = module->debug_file != NULL ? module->debug_file : module->binary;
    if (module->binary != NULL)
        module->exports_file = dynamic_symbols_from_segments(module->binary);
    else if (best == NULL)
        module->exports_file = dynamic_symbols_from_recording(&identity->exports);
    if (best == NULL && module->exports_file != NULL) {
        context_warn(context,
                     "cannot use %s (%s). The recording has the names that it exports, but its "
                     "other functions show as %s+0xOFFSET, and lines are missing. Give the folder "
                     "of a copy with --debug-dir.",
                     identity->path, problem, module->name);
        load_symbols(module);
        return module;
    }
    if (best == NULL) {
        context_warn(context,
                     "cannot use %s (%s), so its frames show as %s+0xOFFSET. Give the recorded "
                     "build with --debug-dir or --sysroot, or record again, with --pack to keep "
                     "the names.",
                     identity->path, problem, module->name);
        return module;
    }
    module->unwind.binary = module->binary;
    /* Without the unwind table, a label could reach over other functions. */
    module->labels.file = module->binary != NULL ? best : NULL;
    load_symbols(module);
    if (module->binary != NULL) {
        plt_load(&module->plt, module->binary);
        go_functions_load(&module->go, module->binary);
    }
    if (elf_file_has_dwarf(best))
        module->debug_info = debug_info_open(context, best, &module->symbols, &module->unwind);
    module->shared = (struct shared_code){.context = context,
                                          .symbols = &module->symbols,
                                          .debug_info = module->debug_info,
                                          .binary = module->binary,
                                          .linker = shared_code_linker_of(best)};
    elf_file_release_descriptor(module->binary);
    elf_file_release_descriptor(module->debug_file);
    return module;
}

void elf_module_close(struct elf_module *module) {
    debug_info_close(module->debug_info);
    shared_code_free(&module->shared);
    labels_free(&module->labels);
    plt_free(&module->plt);
    variables_free(&module->variables);
    unwind_table_free(&module->unwind);
    symbol_table_free(&module->symbols);
    elf_file_close(module->exports_file);
    elf_file_close(module->mini_debug_file);
    elf_file_close(module->debug_file);
    elf_file_close(module->binary);
    free(module);
}

static struct symbol_frame stub_frame(struct elf_module *module, const struct range *stub) {
    struct symbol_context *context = module->context;
    const struct plt_target *target = &module->plt.targets.items[stub->value];
    const char *name = target->symbol;
    if (name == NULL) {
        const struct elf_symbol *resolver =
            symbol_table_find(&module->symbols, &module->unwind, target->resolver);
        name = resolver != NULL ? resolver->name : "";
    }
    struct symbol_frame frame = context_unnamed_frame(context, module->name, stub->start);
    if (name[0] != '\0') {
        name_frame(context, name, &frame);
        frame.name = context_keep(context, memory_format("%s@plt", frame.name));
        frame.full_name = context_keep(context, memory_format("%s@plt", frame.full_name));
        frame.linkage_name = context_keep(context, memory_format("%s@plt", frame.linkage_name));
    }
    frame.start = stub->start;
    return frame;
}

static struct symbol_frame symbol_frame(struct elf_module *module,
                                        const struct elf_symbol *symbol) {
    if (symbol != module->last_symbol) {
        module->last_symbol = symbol;
        module->last_frame.start = symbol_table_original(&module->symbols, symbol)->start;
        bool is_ada = symbol_table_is_ada(&module->symbols, symbol);
        name_frame_in(module->context, symbol->name, is_ada ? NAME_OF_ADA : NAME_OF_ANY_LANGUAGE,
                      &module->last_frame);
    }
    return module->last_frame;
}

/* The unwind entry of glibc's return from a signal handler starts a byte before its symbol. */
static const struct elf_symbol *signal_return_in(const struct elf_module *module,
                                                 const struct range *entry) {
    const struct range *gap = range_index_find(&module->symbols.gaps, entry->start + 1);
    const struct elf_symbol *symbol = gap ? &module->symbols.symbols.items[gap->value] : NULL;
    return symbol != NULL && gap->start == entry->start + 1 &&
                   strcmp(symbol->name, "__restore_rt") == 0
               ? symbol
               : NULL;
}

static struct symbol_frame frame_without_dwarf(struct elf_module *module, uint64_t address) {
    const struct range *stub = range_index_find(&module->plt.stubs, address);
    if (stub != NULL)
        return stub_frame(module, stub);
    const struct elf_symbol *symbol = symbol_table_find(&module->symbols, &module->unwind, address);
    if (symbol != NULL)
        return symbol_frame(module, symbol);
    const struct range *entry = unwind_table_find(&module->unwind, address);
    if (entry != NULL && (symbol = signal_return_in(module, entry)) != NULL)
        return symbol_frame(module, symbol);
    const struct range *label =
        entry == NULL ? labels_find(&module->labels, &module->symbols, &module->unwind, address)
                      : NULL;
    if (label != NULL) {
        struct symbol_frame frame = {.start = label->start};
        name_frame(module->context, module->labels.all.items[label->value].name, &frame);
        return frame;
    }
    struct symbol_frame frame =
        context_unnamed_frame(module->context, module->name, entry ? entry->start : address);
    frame.start = entry != NULL ? entry->start : 0;
    return frame;
}

static const struct elf_symbol *sized_symbol_at(const struct elf_module *module, uint64_t address) {
    const struct range *extent = range_index_find(&module->symbols.extents, address);
    return extent != NULL ? &module->symbols.symbols.items[extent->value] : NULL;
}

/* Names differ for many harmless reasons. It is a conflict only if the symbol table has DWARF's
 * function elsewhere. */
static bool contradicts(struct elf_module *module, const struct symbol_frame *real,
                        const struct elf_symbol *symbol) {
    for (size_t i = 0; i <= symbol->alias_count; i++) {
        if (strstr(symbol_table_alias(&module->symbols, symbol, i)->name, real->linkage_name))
            return false;
    }
    return name_is_mangled(real->linkage_name) == name_is_mangled(symbol->name) &&
           symbol_frame(module, symbol).name != real->name &&
           symbol_table_has_name(&module->symbols, real->linkage_name);
}

struct symbol_chain elf_module_resolve(struct elf_module *module, uint64_t address) {
    const struct elf_symbol *symbol = sized_symbol_at(module, address);
    if (shared_code_is_shared(&module->shared, symbol))
        return shared_code_resolve(&module->shared, address);
    struct symbol_frame frames[SYMBOL_MAX_FRAMES];
    size_t count = 1;
    frames[0] = (struct symbol_frame){0};
    if (module->debug_info != NULL)
        count = debug_info_resolve(module->debug_info, address, frames);
    if (frames[count - 1].named && symbol != NULL &&
        contradicts(module, &frames[count - 1], symbol)) {
        debug_info_report_conflict(module->debug_info);
        frames[0] = (struct symbol_frame){0};
        count = 1;
    }
    struct symbol_frame *real = &frames[count - 1];
    size_t go_count =
        real->named ? 0 : go_functions_resolve(&module->go, module->context, address, frames);
    if (go_count > 0)
        return context_chain(module->context, frames, go_count);
    if (!real->named) {
        struct symbol_frame position = *real;
        *real = frame_without_dwarf(module, address);
        real->file = position.file;
        real->line = position.line;
    }
    return context_chain(module->context, frames, count);
}

const char *elf_module_callee(struct elf_module *module, uint64_t address) {
    struct debug_function function;
    if (module->debug_info == NULL ||
        shared_code_is_shared(&module->shared, sized_symbol_at(module, address)) ||
        debug_info_functions_at(module->debug_info, address, false, &function, 1) == 0)
        return NULL;
    return debug_info_callee(module->debug_info, function, address);
}

struct symbol_chain elf_module_resolve_variable(struct elf_module *module, uint64_t address) {
    struct variables *variables = &module->variables;
    if (!variables->is_finished) {
        variables_add(variables, module->debug_file);
        variables_add(variables, module->binary);
        variables_add(variables, module->exports_file);
        variables_finish(variables);
    }
    struct symbol_frame frame = context_unnamed_frame(module->context, module->name, address);
    const struct range *extent = range_index_find(&variables->extents, address);
    if (extent != NULL) {
        name_frame(module->context, variables->names.items[extent->value], &frame);
        frame.start = extent->start;
    }
    return context_chain(module->context, &frame, 1);
}

static void find_function_ranges(struct elf_module *module, uint64_t address,
                                 struct range_index *ranges) {
    if (module->debug_info != NULL)
        debug_info_function_ranges(module->debug_info, address, ranges);
    const struct range *extent = range_index_find(&module->plt.stubs, address);
    const struct elf_symbol *symbol = symbol_table_find(&module->symbols, &module->unwind, address);
    if (ranges->ranges.count == 0 && extent == NULL && symbol != NULL)
        symbol_table_function_ranges(&module->symbols, symbol, ranges);
    struct go_function function;
    if (ranges->ranges.count == 0 && extent == NULL &&
        go_table_find(&module->go, address, &function))
        range_index_add(ranges, function.start, function.end, 0);
    if (ranges->ranges.count > 0)
        return;
    if (extent == NULL)
        extent = unwind_table_find(&module->unwind, address);
    if (extent == NULL && symbol != NULL)
        extent = range_index_find(&module->symbols.gaps, address);
    if (extent == NULL)
        extent = labels_find(&module->labels, &module->symbols, &module->unwind, address);
    if (extent != NULL)
        range_index_add(ranges, extent->start, extent->end, 0);
}

bool elf_module_function_code(struct elf_module *module, uint64_t address,
                              struct symbol_code *code) {
    if (module->binary == NULL)
        return false;
    struct range_index extents = {0};
    find_function_ranges(module, address, &extents);
    range_index_finish(&extents);
    struct symbol_code_range *ranges =
        arena_allocate(&module->context->arena, extents.ranges.count, sizeof *ranges);
    *code = (struct symbol_code){.machine = module->binary->header.e_machine, .ranges = ranges};
    for (size_t i = 0; i < extents.ranges.count; i++) {
        const struct range *extent = &extents.ranges.items[i];
        size_t size = extent->end - extent->start;
        size_t available = 0;
        const uint8_t *bytes = elf_file_bytes_at(module->binary, extent->start, &available);
        if (bytes != NULL && size <= available)
            ranges[code->count++] = (struct symbol_code_range){extent->start, bytes, size};
    }
    range_index_free(&extents);
    return code->count > 0;
}
