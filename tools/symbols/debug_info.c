/* Scopes form a tree: unit, function, inlined call, inlined call. Each node indexes its children by
 * address when a search first passes through it. So a search costs a few binary searches, and no
 * entry is read for code that was never sampled, beyond one pass over a unit for its functions. */
#include "tools/symbols/debug_info.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "tools/symbols/debug_calls.h"
#include "tools/symbols/debug_lines.h"
#include "tools/symbols/debug_names.h"
#include "tools/symbols/names.h"

enum { MAX_NESTING = 256 };
/* How much is read to learn whether a name is an alias. */
enum { MAX_SEARCHED_BYTES = 16 << 20, MAX_SEARCHED_UNITS = 4096, MAX_SEARCHED_SPLIT_UNITS = 64 };

struct scope {
    Dwarf_Die die;
    uint64_t entry; /* of a function */
    bool expanded;
    struct range_index children; /* the values are positions in `scopes` */
    struct range_index doubted;  /* of a unit: its functions that contradict the symbol table */
};

struct debug_info {
    struct debug_units units;
    struct debug_names names;
    struct debug_lines lines;
    struct debug_calls calls;
    bool has_all_definitions;
    const struct symbol_table *symbols;
    struct unwind_table *unwind;
    ARRAY(struct scope) scopes; /* starts with the units, in their order */
};

/* The state of one search for the children of a scope. */
struct expansion {
    int wanted_tag;
    struct range_index children;
    struct range_index doubted;
};

struct debug_info *debug_info_open(struct symbol_context *context, const struct elf_file *file,
                                   const struct symbol_table *symbols,
                                   struct unwind_table *unwind) {
    struct debug_info *info = memory_zeroed(1, sizeof *info);
    info->names.units = &info->units;
    info->lines.units = &info->units;
    info->symbols = symbols;
    info->unwind = unwind;
    if (!debug_units_open(&info->units, context, file)) {
        debug_info_close(info);
        return NULL;
    }
    for (size_t i = 0; i < info->units.roots.count; i++)
        ARRAY_APPEND(info->scopes)->die = info->units.roots.items[i];
    return info;
}

void debug_info_close(struct debug_info *info) {
    if (info == NULL)
        return;
    for (size_t i = 0; i < info->scopes.count; i++) {
        range_index_free(&info->scopes.items[i].children);
        range_index_free(&info->scopes.items[i].doubted);
    }
    debug_calls_free(&info->calls);
    debug_lines_free(&info->lines);
    free(info->scopes.items);
    debug_names_free(&info->names);
    debug_units_close(&info->units);
    free(info);
}

/* Compilers list the hot part of a function first, except among basic-block sections. */
static uint64_t entry_of(struct debug_info *info, const struct range *ranges, size_t count) {
    for (size_t i = 0; i < count && count > 1; i++) {
        const struct elf_symbol *symbol =
            symbol_table_find(info->symbols, info->unwind, ranges[i].start);
        if (symbol == NULL || name_part_suffix(symbol->name) == NULL)
            return ranges[i].start;
    }
    return ranges[0].start;
}

/* In folded code, the best symbol may be another function's. */
static const char *own_symbol(struct debug_info *info, const struct elf_symbol *symbol,
                              Dwarf_Die *subprogram) {
    const char *name = symbol->alias_count > 0 ? debug_names_symbol_of(subprogram) : NULL;
    for (size_t i = 0; name != NULL && name[0] != '_' && i <= symbol->alias_count; i++) {
        const char *alias = symbol_table_alias(info->symbols, symbol, i)->name;
        if (strstr(alias, name) != NULL)
            return alias;
    }
    return symbol->name;
}

static void add_child(struct debug_info *info, struct expansion *expansion, Dwarf_Die *die) {
    size_t known = expansion->children.ranges.count;
    debug_units_add_ranges(&info->units, die, &expansion->children, info->scopes.count);
    if (expansion->children.ranges.count == known)
        return;
    if (expansion->wanted_tag != DW_TAG_subprogram) {
        ARRAY_APPEND(info->scopes)->die = *die;
        return;
    }
    uint64_t entry = entry_of(info, &expansion->children.ranges.items[known],
                              expansion->children.ranges.count - known);
    const struct elf_symbol *symbol = symbol_table_find(info->symbols, info->unwind, entry);
    /* No function starts inside another. gold leaves dropped ones at their offset in a section. */
    if (symbol != NULL && symbol->size > 0 && symbol->start != entry) {
        expansion->children.ranges.count = known;
        debug_units_add_ranges(&info->units, die, &expansion->doubted, 0);
        return;
    }
    *ARRAY_APPEND(info->scopes) = (struct scope){.die = *die, .entry = entry};
    if (symbol != NULL && symbol->start == entry)
        debug_names_note_symbol(&info->names, die, own_symbol(info, symbol, die));
}

static bool may_hold(int tag, int wanted_tag) {
    switch (tag) {
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return true;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_subprogram:
        return wanted_tag == DW_TAG_subprogram;
    default:
        return false;
    }
}

static void collect(struct debug_info *info, struct expansion *expansion, Dwarf_Die *parent,
                    int depth) {
    Dwarf_Die die;
    int end = dwarf_child(parent, &die);
    for (; end == 0; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram && dwarf_hasattr(&die, DW_AT_declaration))
            continue;
        if (tag == expansion->wanted_tag)
            add_child(info, expansion, &die);
        if (depth < MAX_NESTING && may_hold(tag, expansion->wanted_tag))
            collect(info, expansion, &die, depth + 1);
    }
    if (end < 0)
        debug_units_report_damage(&info->units);
}

static void expand(struct debug_info *info, size_t position) {
    bool is_unit = position < info->units.roots.count;
    struct expansion expansion = {.wanted_tag =
                                      is_unit ? DW_TAG_subprogram : DW_TAG_inlined_subroutine};
    Dwarf_Die die = info->scopes.items[position].die;
    if (is_unit)
        die = debug_units_contents(&info->units, &die);
    collect(info, &expansion, &die, 0);
    range_index_finish(&expansion.children);
    range_index_finish(&expansion.doubted);
    struct scope *scope = &info->scopes.items[position];
    scope->die = die;
    scope->expanded = true;
    scope->children = expansion.children;
    scope->doubted = expansion.doubted;
}

static const struct range *find_child(struct debug_info *info, size_t position, uint64_t address) {
    if (!info->scopes.items[position].expanded)
        expand(info, position);
    return range_index_find(&info->scopes.items[position].children, address);
}

/* Extends a path of `count` scopes with those inside that hold `address`, and counts them all. */
static size_t descend(struct debug_info *info, uint64_t address, size_t *path, size_t count,
                      size_t limit) {
    for (const struct range *child;
         count < limit && (child = find_child(info, path[count - 1], address)) != NULL;)
        path[count++] = child->value;
    return count;
}

/* Fills `path` with the scopes that hold `address`, from the unit inwards, and counts them. */
static size_t find_scopes(struct debug_info *info, uint64_t address, size_t *path, size_t limit) {
    const struct range *unit = range_index_find(&info->units.by_address, address);
    if (unit == NULL)
        return 0;
    path[0] = unit->value;
    return descend(info, address, path, 1, limit);
}

static const char *file_name(const struct debug_info *info) {
    return info->units.file->path != NULL ? info->units.file->path : "the vdso";
}

void debug_info_report_conflict(struct debug_info *info) {
    context_warn(info->units.context,
                 "the debug data in %s contradicts its symbol table. There the symbols' names are "
                 "shown, without lines or inlined functions. Rebuild it.",
                 file_name(info));
}

static struct symbol_frame describe(struct debug_info *info, size_t unit, Dwarf_Die *die) {
    struct symbol_frame frame =
        debug_names_describe(&info->names, die, dwarf_srclang(&info->scopes.items[unit].die));
    if (!frame.named && debug_names_has_lost_origin(die))
        context_warn(info->units.context,
                     "the debug data in %s does not say which functions were inlined, so their "
                     "time goes to their callers. gcc does that when -flto and -gsplit-dwarf are "
                     "combined; rebuild without one of them.",
                     file_name(info));
    return frame;
}

static size_t resolve_path(struct debug_info *info, const size_t *path, size_t depth,
                           uint64_t address, uint32_t function_line, struct symbol_frame *frames) {
    struct symbol_frame position = {0};
    if (depth == 1 && range_index_find(&info->scopes.items[path[0]].doubted, address) != NULL)
        debug_info_report_conflict(info);
    else if (depth > 0)
        debug_lines_find(&info->lines, &info->units.roots.items[path[0]], address, function_line,
                         &position);
    frames[0] = position;
    size_t count = 0;
    while (depth > 1) {
        Dwarf_Die *die = &info->scopes.items[path[--depth]].die;
        if (depth > 1 &&
            debug_names_is_rejoined_part(die, &info->scopes.items[path[depth - 1]].die))
            continue;
        struct symbol_frame frame = describe(info, path[0], die);
        frame.file = position.file;
        frame.line = position.line;
        frame.inlined = depth > 1;
        frame.start = info->scopes.items[path[depth]].entry;
        if (frame.named || !frame.inlined)
            frames[count++] = frame;
        Dwarf_Attribute attribute;
        position.file =
            debug_units_source_of(&info->units, dwarf_attr(die, DW_AT_call_file, &attribute));
        position.line = debug_number(dwarf_attr(die, DW_AT_call_line, &attribute));
    }
    return count > 0 ? count : 1;
}

size_t debug_info_resolve(struct debug_info *info, uint64_t address, struct symbol_frame *frames) {
    size_t path[1 + SYMBOL_MAX_FRAMES];
    size_t depth = find_scopes(info, address, path, COUNT_OF(path));
    return resolve_path(info, path, depth, address, 0, frames);
}

size_t debug_info_resolve_in(struct debug_info *info, struct debug_function function,
                             uint64_t address, struct symbol_frame *frames) {
    size_t path[1 + SYMBOL_MAX_FRAMES] = {function.unit, function.scope};
    size_t depth = descend(info, address, path, 2, COUNT_OF(path));
    uint32_t line = debug_info_describe(info, function).definition_line;
    return resolve_path(info, path, depth, address, line, frames);
}

size_t debug_info_functions_at(struct debug_info *info, uint64_t address, bool in_all_units,
                               struct debug_function *functions, size_t limit) {
    size_t count = 0;
    const struct range *unit = range_index_find(&info->units.by_address, address);
    while (unit != NULL && count < limit) {
        const struct range *range = find_child(info, unit->value, address);
        struct scope *root = &info->scopes.items[unit->value];
        while (range != NULL && count < limit) {
            functions[count++] = (struct debug_function){unit->value, range->value};
            range = range_index_next_alike(&root->children, range);
            if (range != NULL && debug_names_is_assembly(&root->die))
                break;
        }
        unit = in_all_units ? range_index_next_alike(&info->units.by_address, unit) : NULL;
    }
    return count;
}

struct symbol_frame debug_info_describe(struct debug_info *info, struct debug_function function) {
    return describe(info, function.unit, &info->scopes.items[function.scope].die);
}

const char *debug_info_callee(struct debug_info *info, struct debug_function function,
                              uint64_t address) {
    Dwarf_Die *site =
        debug_calls_find_site(&info->calls, &info->scopes.items[function.scope].die, address + 1);
    int language = dwarf_srclang(&info->scopes.items[function.unit].die);
    return site != NULL ? debug_names_callee(&info->names, site, language) : NULL;
}

/* False if there are too many. */
static bool add_all_definitions(struct debug_info *info, Dwarf_Die *own_root) {
    size_t count = info->units.roots.count;
    Dwarf_Die *roots = info->units.roots.items;
    bool is_split =
        dwarf_hasattr(own_root, DW_AT_dwo_name) || dwarf_hasattr(own_root, DW_AT_GNU_dwo_name);
    if (count > (is_split ? MAX_SEARCHED_SPLIT_UNITS : MAX_SEARCHED_UNITS) ||
        dwarf_dieoffset(&roots[count - 1]) > MAX_SEARCHED_BYTES)
        return false;
    for (size_t i = 0; i < count && !info->has_all_definitions; i++) {
        Dwarf_Die contents = debug_units_contents(&info->units, &roots[i]);
        debug_calls_add_unit(&info->calls, &contents);
    }
    info->has_all_definitions = true;
    return true;
}

enum debug_answer debug_info_find_definition(struct debug_info *info, uint64_t address,
                                             const char *symbol, bool in_all_units,
                                             struct symbol_frame *frame) {
    size_t path[2];
    if (find_scopes(info, address, path, COUNT_OF(path)) == 0)
        return DEBUG_UNKNOWN;
    debug_calls_add_unit(&info->calls, &info->scopes.items[path[0]].die);
    bool is_complete = in_all_units && debug_calls_find_definition(&info->calls, symbol) == NULL &&
                       add_all_definitions(info, &info->units.roots.items[path[0]]);
    Dwarf_Die *die = debug_calls_find_definition(&info->calls, symbol);
    if (die == NULL)
        return is_complete ? DEBUG_NO : DEBUG_UNKNOWN;
    *frame = describe(info, path[0], die);
    return DEBUG_YES;
}

void debug_info_function_ranges(struct debug_info *info, uint64_t address,
                                struct range_index *ranges) {
    size_t path[2];
    if (find_scopes(info, address, path, COUNT_OF(path)) == COUNT_OF(path))
        debug_units_add_ranges(&info->units, &info->scopes.items[path[1]].die, ranges, 0);
}
