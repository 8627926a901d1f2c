/* Scopes form a tree: unit, function, inlined call, inlined call. Each node indexes its children by
 * address when a search first passes through it. So a search costs a few binary searches, and no
 * entry is read for code that was never sampled, beyond one pass over a unit for its functions. */
#include "tools/symbols/debug_info.h"

#include <dwarf.h>
#include <stdlib.h>

#include "tools/symbols/debug_names.h"

enum { MAX_NESTING = 256 };

struct scope {
    Dwarf_Die die;
    bool expanded;
    struct range_index children; /* the values are positions in `scopes` */
    uint64_t dropped_end;        /* of a unit: see debug_units_add_ranges */
};

struct debug_info {
    struct debug_units units;
    struct debug_names names;
    const struct symbol_table *symbols;
    struct unwind_table *unwind;
    ARRAY(struct scope) scopes; /* starts with the units, in their order */
};

/* The state of one search for the children of a scope. */
struct expansion {
    int wanted_tag;
    struct range_index children;
    uint64_t dropped_end;
};

struct debug_info *debug_info_open(struct symbol_context *context, const struct elf_file *file,
                                   const struct symbol_table *symbols,
                                   struct unwind_table *unwind) {
    struct debug_info *info = memory_zeroed(1, sizeof *info);
    info->names.units = &info->units;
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
    for (size_t i = 0; i < info->scopes.count; i++)
        range_index_free(&info->scopes.items[i].children);
    free(info->scopes.items);
    debug_names_free(&info->names);
    debug_units_close(&info->units);
    free(info);
}

/* Compilers list the hot part of a function first. */
static uint64_t entry_of(Dwarf_Die *subprogram) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    return dwarf_ranges(subprogram, 0, &base, &start, &end) > 0 ? start : 0;
}

static void add_child(struct debug_info *info, struct expansion *expansion, Dwarf_Die *die) {
    size_t known = expansion->children.ranges.count;
    uint64_t dropped_end =
        debug_units_add_ranges(&info->units, die, &expansion->children, info->scopes.count);
    if (dropped_end > expansion->dropped_end)
        expansion->dropped_end = dropped_end;
    if (expansion->children.ranges.count == known)
        return;
    ARRAY_APPEND(info->scopes)->die = *die;
    if (expansion->wanted_tag != DW_TAG_subprogram)
        return;
    uint64_t entry = expansion->children.ranges.items[known].start;
    const struct elf_symbol *symbol = symbol_table_find(info->symbols, info->unwind, entry);
    if (symbol != NULL && symbol->start == entry)
        debug_names_note_symbol(&info->names, die, symbol->name);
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
    info->scopes.items[position] = (struct scope){.die = die,
                                                  .expanded = true,
                                                  .children = expansion.children,
                                                  .dropped_end = expansion.dropped_end};
}

/* Fills `path` with the scopes that hold `address`, from the unit inwards, and counts them. */
static size_t find_scopes(struct debug_info *info, uint64_t address, size_t *path, size_t limit) {
    size_t count = 0;
    const struct range *range = range_index_find(&info->units.by_address, address);
    while (range != NULL && count < limit) {
        size_t position = range->value;
        path[count++] = position;
        if (!info->scopes.items[position].expanded)
            expand(info, position);
        range = range_index_find(&info->scopes.items[position].children, address);
    }
    return count;
}

static void find_line(struct debug_info *info, size_t unit, uint64_t address,
                      struct symbol_frame *frame) {
    Dwarf_Die *root = &info->units.roots.items[unit];
    Dwarf_Lines *lines = NULL;
    size_t count = 0;
    /* libdw mixes the rows of a dropped function with those of the code that lies over it. */
    if (address < info->scopes.items[unit].dropped_end || !dwarf_hasattr(root, DW_AT_stmt_list))
        return;
    if (dwarf_getsrclines(root, &lines, &count) != 0) {
        debug_units_report_damage(&info->units);
        return;
    }
    Dwarf_Line *row = dwarf_getsrc_die(root, address);
    int line = 0;
    if (row == NULL || dwarf_lineno(row, &line) != 0)
        return;
    frame->file = debug_units_source(&info->units, root, dwarf_linesrc(row, NULL, NULL));
    frame->line = line > 0 ? (uint32_t)line : 0;
}

size_t debug_info_resolve(struct debug_info *info, uint64_t address, struct symbol_frame *frames) {
    size_t path[1 + SYMBOL_MAX_FRAMES];
    size_t depth = find_scopes(info, address, path, COUNT_OF(path));
    struct symbol_frame position = {0};
    if (depth > 0)
        find_line(info, path[0], address, &position);
    frames[0] = position;
    size_t count = 0;
    while (depth > 1) {
        Dwarf_Die *die = &info->scopes.items[path[--depth]].die;
        struct symbol_frame frame = debug_names_describe(
            &info->names, die, dwarf_srclang(&info->scopes.items[path[0]].die));
        frame.file = position.file;
        frame.line = position.line;
        frame.inlined = depth > 1;
        frame.start = frame.inlined ? 0 : entry_of(die);
        if (frame.named || !frame.inlined)
            frames[count++] = frame;
        Dwarf_Attribute attribute;
        position.file =
            debug_units_source_of(&info->units, dwarf_attr(die, DW_AT_call_file, &attribute));
        position.line = debug_number(dwarf_attr(die, DW_AT_call_line, &attribute));
    }
    return count > 0 ? count : 1;
}

void debug_info_function_ranges(struct debug_info *info, uint64_t address,
                                struct range_index *ranges) {
    size_t path[2];
    if (find_scopes(info, address, path, COUNT_OF(path)) == COUNT_OF(path))
        debug_units_add_ranges(&info->units, &info->scopes.items[path[1]].die, ranges, 0);
}
