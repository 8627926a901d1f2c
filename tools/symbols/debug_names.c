#include "tools/symbols/debug_names.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "tools/symbols/foreign_names.h"
#include "tools/symbols/names.h"

/* Bounds on what corrupt references could make endless. */
enum { MAX_REFERENCES = 16, MAX_NESTING = 64 };
/* Newer than some dwarf.h. */
enum {
    LANGUAGE_CXX_17 = 0x2a,
    LANGUAGE_CXX_20 = 0x2b,
    LANGUAGE_C_17 = 0x2c,
    LANGUAGE_ADA_2005 = 0x2e,
    LANGUAGE_ADA_2012 = 0x2f
};

/* Moves to the entry that an attribute refers to, if there is one. */
static bool step(Dwarf_Die *die, unsigned reference) {
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    if (dwarf_attr(die, reference, &attribute) == NULL)
        return false;
    /* libdw 0.188 resolves the standard form in the wrong file. The older one means the same. */
    if (attribute.form == DW_FORM_ref_sup4)
        attribute.form = DW_FORM_GNU_ref_alt;
    if (dwarf_formref_die(&attribute, &target) == NULL)
        return false;
    /* gcc -flto -gsplit-dwarf leaves references at 0, where libdw takes a header for an entry. */
    Dwarf_Die root;
    if (dwarf_diecu(&target, &root, NULL, NULL) == NULL || target.addr <= root.addr)
        return false;
    *die = target;
    return true;
}

static Dwarf_Die follow(Dwarf_Die die, unsigned reference) {
    for (int i = 0; i < MAX_REFERENCES; i++) {
        if (!step(&die, reference))
            break;
    }
    return die;
}

/* As dwarf_attr_integrate, but by `step`. */
static Dwarf_Attribute *inherited(Dwarf_Die die, unsigned name, Dwarf_Attribute *attribute) {
    for (int i = 0; i < MAX_REFERENCES; i++) {
        if (dwarf_attr(&die, name, attribute) != NULL)
            return attribute;
        if (!step(&die, DW_AT_abstract_origin) && !step(&die, DW_AT_specification))
            break;
    }
    return NULL;
}

static const char *inherited_string(Dwarf_Die die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(inherited(die, name, &attribute));
}

bool debug_names_has_lost_origin(Dwarf_Die *die) {
    Dwarf_Die origin = *die;
    return dwarf_hasattr(die, DW_AT_abstract_origin) &&
           (!step(&origin, DW_AT_abstract_origin) || dwarf_tag(&origin) != DW_TAG_subprogram);
}

bool debug_names_is_rejoined_part(Dwarf_Die *inlined, Dwarf_Die *caller) {
    Dwarf_Die origin = follow(*inlined, DW_AT_abstract_origin);
    if (origin.addr != follow(*caller, DW_AT_abstract_origin).addr)
        return false;
    Dwarf_Attribute attribute;
    uint32_t line = debug_number(dwarf_attr(inlined, DW_AT_call_line, &attribute));
    uint32_t column = debug_number(dwarf_attr(inlined, DW_AT_call_column, &attribute));
    return column != 0 &&
           column == debug_number(inherited(origin, DW_AT_decl_column, &attribute)) &&
           line == debug_number(inherited(origin, DW_AT_decl_line, &attribute));
}

bool debug_names_is_assembly(Dwarf_Die *root) {
    return dwarf_srclang(root) == DW_LANG_Mips_Assembler;
}

void debug_names_note_symbol(struct debug_names *names, Dwarf_Die *subprogram, const char *symbol) {
    Dwarf_Die origin = follow(*subprogram, DW_AT_abstract_origin);
    size_t id = map_intern(&names->symbol_ids, (uintptr_t)origin.addr, 0, names->symbols.count);
    if (id == names->symbols.count)
        *ARRAY_APPEND(names->symbols) = symbol;
    else if (strchr(symbol, '.') == NULL)
        names->symbols.items[id] = symbol; /* The function itself has aliases; its clones do not. */
}

static const struct die_list *children_of(struct debug_names *names, Dwarf_Die *parent) {
    size_t id =
        map_intern(&names->child_list_ids, (uintptr_t)parent->addr, 0, names->child_lists.count);
    if (id == names->child_lists.count) {
        struct die_list *list = ARRAY_APPEND(names->child_lists);
        Dwarf_Die child;
        for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child))
            *ARRAY_APPEND(list->dies) = child;
    }
    return &names->child_lists.items[id];
}

/* Entries have no link to their parent, but each lies after it and before the parent's sibling. */
static bool find_parent(struct debug_names *names, Dwarf_Die *die, Dwarf_Die *parent) {
    if (dwarf_diecu(die, parent, NULL, NULL) == NULL)
        return false;
    for (int depth = 0; depth < MAX_NESTING; depth++) {
        const struct die_list *children = children_of(names, parent);
        size_t low = 0;
        for (size_t high = children->dies.count; low < high;) {
            size_t middle = low + (high - low) / 2;
            if (children->dies.items[middle].addr <= die->addr)
                low = middle + 1;
            else
                high = middle;
        }
        if (low == 0 || children->dies.items[low - 1].addr == die->addr)
            return low > 0;
        *parent = children->dies.items[low - 1];
    }
    return false;
}

static bool is_type(int tag) {
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static bool is_call_operator(const char *name) {
    return name != NULL && strncmp(name, "operator()", strlen("operator()")) == 0;
}

/* Puts the scopes around `die` before `name`, which it frees. */
static char *qualify(struct debug_names *names, Dwarf_Die die, char *name, bool whole) {
    for (int depth = 0; depth < MAX_NESTING; depth++) {
        Dwarf_Die declaration = follow(follow(die, DW_AT_abstract_origin), DW_AT_specification);
        if (!find_parent(names, &declaration, &die))
            break;
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_lexical_block)
            continue;
        if (tag != DW_TAG_namespace && tag != DW_TAG_subprogram && !is_type(tag))
            break;
        const char *scope = inherited_string(follow(die, DW_AT_signature), DW_AT_name);
        if (scope == NULL && tag == DW_TAG_namespace)
            scope = "(anonymous namespace)";
        else if (scope == NULL)
            scope = is_call_operator(name) ? "{lambda}" : "{unnamed type}";
        size_t length = whole ? strlen(scope) : name_length_without_arguments(scope);
        char *longer = memory_format("%.*s::%s", (int)length, scope, name);
        free(name);
        name = longer;
    }
    return name;
}

static bool is_cxx(int language) {
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == LANGUAGE_CXX_17 || language == LANGUAGE_CXX_20;
}

static bool ends_with(const char *text, const char *end) {
    size_t text_size = strlen(text);
    size_t end_size = strlen(end);
    return text_size >= end_size && strcmp(text + text_size - end_size, end) == 0 &&
           (text_size == end_size || text[text_size - end_size - 1] == ':');
}

/* gcc gives no linkage name to C++ functions that are local to a file. Their symbol has it, unless
 * the linker folded them into another function or they were always inlined. */
static void name_local_cxx(struct debug_names *names, Dwarf_Die *die, const char *name,
                           const char *symbol, struct symbol_frame *frame) {
    struct symbol_context *context = names->units->context;
    char *base = memory_format("%.*s", (int)name_length_without_arguments(name), name);
    if (symbol != NULL)
        name_frame(context, symbol, frame);
    if (symbol != NULL && ends_with(frame->name, base)) {
        free(base);
        return;
    }
    frame->name = context_keep(context, qualify(names, *die, base, false));
    frame->full_name = context_keep(context, qualify(names, *die, memory_copy_string(name), true));
    frame->linkage_name = frame->full_name;
    frame->named = true;
}

static const char *linkage_name_of(Dwarf_Die *die) {
    const char *name = inherited_string(*die, DW_AT_linkage_name);
    return name != NULL ? name : inherited_string(*die, DW_AT_MIPS_linkage_name);
}

const char *debug_names_symbol_of(Dwarf_Die *subprogram) {
    const char *name = linkage_name_of(subprogram);
    return name != NULL ? name : inherited_string(*subprogram, DW_AT_name);
}

static bool is_foreign(const char *symbol) {
    char *name = foreign_name(symbol);
    bool is_known = name != NULL;
    free(name);
    return is_known;
}

static enum name_language naming_of(int language) {
    switch (language) {
    case DW_LANG_C89:
    case DW_LANG_C:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case LANGUAGE_C_17:
        return NAME_OF_C;
    case DW_LANG_Ada83:
    case DW_LANG_Ada95:
    case LANGUAGE_ADA_2005:
    case LANGUAGE_ADA_2012:
        return NAME_OF_ADA;
    default:
        return NAME_OF_ANY_LANGUAGE;
    }
}

static void name_function(struct debug_names *names, Dwarf_Die *origin, int language,
                          struct symbol_frame *frame) {
    uint32_t symbol_id = map_find(&names->symbol_ids, (uintptr_t)origin->addr, 0);
    const char *symbol = symbol_id != MAP_ABSENT ? names->symbols.items[symbol_id] : NULL;
    const char *linkage_name = linkage_name_of(origin);
    const char *name = inherited_string(*origin, DW_AT_name);
    enum name_language naming = naming_of(language);
    /* A skeleton unit states no language, and its functions have no scopes. */
    bool is_skeleton_of_mangled = language <= 0 && symbol != NULL && name_is_mangled(symbol);
    if (name == NULL || name[0] == '\0' ||
        (linkage_name != NULL && (name_is_mangled(linkage_name) || is_foreign(linkage_name)))) {
        naming = naming == NAME_OF_C ? NAME_OF_ANY_LANGUAGE : naming;
        name = linkage_name != NULL ? linkage_name : symbol;
    } else if ((is_cxx(language) || is_skeleton_of_mangled) && !name_is_mangled(name)) {
        name_local_cxx(names, origin, name, symbol, frame);
        return;
    } else if (name[0] == '_' && symbol != NULL) {
        /* A library defines __libc_malloc and exports it as malloc. Other names are kept, as an
         * alias may be another function that happened to have the same code. */
        name = symbol;
    }
    if (name != NULL && name[0] != '\0')
        name_frame_in(names->units->context, name, naming, frame);
}

static void locate_function(struct debug_names *names, Dwarf_Die *origin,
                            struct symbol_frame *frame) {
    Dwarf_Attribute attribute;
    Dwarf_Die place = *origin;
    if (inherited(*origin, DW_AT_decl_line, &attribute) == NULL) {
        /* A lambda has its position on its type only. */
        Dwarf_Die declaration = follow(*origin, DW_AT_specification);
        if (!is_call_operator(inherited_string(*origin, DW_AT_name)) ||
            !find_parent(names, &declaration, &place))
            return;
    }
    frame->definition_line = debug_number(inherited(place, DW_AT_decl_line, &attribute));
    frame->definition_file =
        debug_units_source_of(names->units, inherited(place, DW_AT_decl_file, &attribute));
}

struct symbol_frame debug_names_describe(struct debug_names *names, Dwarf_Die *die, int language) {
    Dwarf_Die origin = follow(*die, DW_AT_abstract_origin);
    size_t id = map_intern(&names->function_ids, (uintptr_t)origin.addr, 0, names->functions.count);
    if (id == names->functions.count) {
        struct symbol_frame *frame = ARRAY_APPEND(names->functions);
        /* LTO may put functions of several languages into one unit. */
        Dwarf_Die root;
        int own_language = dwarf_srclang(dwarf_diecu(&origin, &root, NULL, NULL));
        name_function(names, &origin, own_language > 0 ? own_language : language, frame);
        locate_function(names, &origin, frame);
    }
    return names->functions.items[id];
}

const char *debug_names_callee(struct debug_names *names, Dwarf_Die *site, int language) {
    Dwarf_Die callee = *site;
    if (!step(&callee, DW_AT_call_origin) && !step(&callee, DW_AT_abstract_origin))
        return NULL;
    return debug_names_describe(names, &callee, language).full_name;
}

void debug_names_free(struct debug_names *names) {
    for (size_t i = 0; i < names->child_lists.count; i++)
        free(names->child_lists.items[i].dies.items);
    free(names->child_lists.items);
    map_free(&names->child_list_ids);
    free(names->functions.items);
    map_free(&names->function_ids);
    free(names->symbols.items);
    map_free(&names->symbol_ids);
}
