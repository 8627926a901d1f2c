#include "tools/symbols/debug_calls.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "tools/symbols/debug_names.h"
#include "tools/symbols/names.h"

enum { MAX_NESTING = 256 };

static bool is_first_visit(struct debug_calls *calls, Dwarf_Die *die) {
    size_t known = calls->visited.count;
    return map_intern(&calls->visited, (uintptr_t)die->addr, 0, known) == known;
}

static void remember(struct debug_calls *calls, struct map *map, uint64_t first, uint64_t second,
                     Dwarf_Die *die) {
    if (map_intern(map, first, second, calls->dies.count) == calls->dies.count)
        *ARRAY_APPEND(calls->dies) = *die;
}

static Dwarf_Die *recall(struct debug_calls *calls, const struct map *map, uint64_t first,
                         uint64_t second) {
    uint32_t id = map_find(map, first, second);
    return id != MAP_ABSENT ? &calls->dies.items[id] : NULL;
}

static void add_sites(struct debug_calls *calls, Dwarf_Die *subprogram, Dwarf_Die *parent,
                      int depth) {
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        Dwarf_Attribute attribute;
        Dwarf_Addr address = 0;
        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) {
            unsigned name = tag == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc;
            if (dwarf_formaddr(dwarf_attr(&die, name, &attribute), &address) == 0)
                remember(calls, &calls->callees, (uintptr_t)subprogram->addr, address, &die);
        } else if (tag != DW_TAG_subprogram && depth < MAX_NESTING) {
            add_sites(calls, subprogram, &die, depth + 1);
        }
    }
}

Dwarf_Die *debug_calls_find_site(struct debug_calls *calls, Dwarf_Die *subprogram,
                                 uint64_t return_address) {
    if (is_first_visit(calls, subprogram))
        add_sites(calls, subprogram, subprogram, 0);
    return recall(calls, &calls->callees, (uintptr_t)subprogram->addr, return_address);
}

static void add_definitions(struct debug_calls *calls, Dwarf_Die *parent, int depth) {
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_namespace || tag == DW_TAG_module) && depth < MAX_NESTING)
            add_definitions(calls, &die, depth + 1);
        if (tag != DW_TAG_subprogram || dwarf_hasattr(&die, DW_AT_declaration))
            continue;
        const char *name = debug_names_symbol_of(&die);
        size_t length = name != NULL ? name_plain_length(name) : 0;
        if (length > 0)
            remember(calls, &calls->definitions, name_hash(name, length), length, &die);
    }
}

void debug_calls_add_unit(struct debug_calls *calls, Dwarf_Die *contents) {
    if (is_first_visit(calls, contents) && !debug_names_is_assembly(contents))
        add_definitions(calls, contents, 0);
}

Dwarf_Die *debug_calls_find_definition(struct debug_calls *calls, const char *symbol) {
    size_t length = name_plain_length(symbol);
    return recall(calls, &calls->definitions, name_hash(symbol, length), length);
}

void debug_calls_free(struct debug_calls *calls) {
    map_free(&calls->visited);
    map_free(&calls->callees);
    map_free(&calls->definitions);
    free(calls->dies.items);
}
