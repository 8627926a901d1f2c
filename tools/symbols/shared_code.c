/* Nothing in a binary says that code was folded: it only has several symbols at one address, as it
 * has for aliases. Two mangled names that differ are two functions. For C names DWARF decides, as
 * it defines each function and no alias. Without DWARF, the habits of libraries must do. */
#include "tools/symbols/shared_code.h"

#include <stdlib.h>
#include <string.h>

#include "tools/symbols/forwarders.h"
#include "tools/symbols/names.h"

enum { MAX_DESCRIBED = 64, MAX_NAMES_SHOWN = 3 };

enum shared_code_linker shared_code_linker_of(const struct elf_file *file) {
    static const char *const SIGNATURES[] = {"LLD ", "mold ", "Linker: Wild"};
    GElf_Shdr header;
    if (elf_file_section(file, ".note.gnu.gold-version", &header) != NULL)
        return LINKER_GOLD;
    Elf_Data *comment = elf_getdata(elf_file_section(file, ".comment", &header), NULL);
    for (size_t i = 0; i < COUNT_OF(SIGNATURES) && comment != NULL && comment->d_size > 0; i++) {
        if (memmem(comment->d_buf, comment->d_size, SIGNATURES[i], strlen(SIGNATURES[i])) != NULL)
            return LINKER_THAT_FOLDS;
    }
    return LINKER_THAT_CANNOT_FOLD;
}

/* The variants of a constructor, and a function's copies in several units, have one whole name. */
static void add_sharer(struct shared_code *shared, struct map *known, struct sharer sharer) {
    size_t count = shared->sharers.count;
    sharer.frame.start = shared->symbol->start;
    if (sharer.frame.named &&
        map_intern(known, (uintptr_t)sharer.frame.full_name, 0, count) == count)
        *ARRAY_APPEND(shared->sharers) = sharer;
}

/* gcc gives no linkage name to local C++ functions, so only the short name links them to their
 * symbol. Each such function takes the names of one symbol. */
static bool adopt_symbol(struct shared_code *shared, struct map *known,
                         const struct symbol_frame *symbol) {
    for (size_t i = 0; i < shared->sharers.count && shared->sharers.items[i].has_scopes; i++) {
        struct symbol_frame *frame = &shared->sharers.items[i].frame;
        if (frame->name == symbol->name && !name_is_mangled(frame->linkage_name)) {
            frame->linkage_name = symbol->linkage_name;
            map_intern(known, (uintptr_t)symbol->full_name, 0, i);
            return true;
        }
    }
    return false;
}

/* The function behind the current version of `open` has a name such as `open_v2`. */
static bool is_version_of_another(const struct shared_code *shared,
                                  const struct elf_symbol *symbol) {
    for (size_t i = 0; symbol->version == VERSION_DEFAULT && i <= shared->symbol->alias_count;
         i++) {
        const struct elf_symbol *other = symbol_table_alias(shared->symbols, shared->symbol, i);
        if (other->version == VERSION_NONE && strstr(other->name, symbol->name) != NULL)
            return true;
    }
    return symbol->version == VERSION_OLD || strchr(symbol->name, '@') != NULL;
}

static bool looks_like_alias(const struct shared_code *shared, const struct elf_symbol *symbol) {
    return symbol->binding == STB_WEAK || symbol->name[0] == '_' ||
           is_version_of_another(shared, symbol);
}

/* Compilers fold only those C functions whose addresses nothing outside can compare. */
static bool may_be_folded(const struct shared_code *shared, const struct elf_symbol *symbol) {
    return name_is_mangled(symbol->name) || shared->linker != LINKER_THAT_CANNOT_FOLD ||
           (symbol->binding == STB_LOCAL && !looks_like_alias(shared, symbol));
}

static void add_symbol(struct shared_code *shared, struct map *known,
                       const struct elf_symbol *symbol, bool has_debug_data) {
    struct sharer sharer = {0};
    bool is_mangled = name_is_mangled(symbol->name);
    enum debug_answer answer =
        has_debug_data ? debug_info_find_definition(shared->debug_info, symbol->start, symbol->name,
                                                    !is_mangled, &sharer.frame)
                       : DEBUG_UNKNOWN;
    if (answer != DEBUG_YES) {
        if (!is_mangled && (answer == DEBUG_NO || looks_like_alias(shared, symbol)))
            return;
        name_frame(shared->context, symbol->name, &sharer.frame);
    }
    if (!is_mangled || !adopt_symbol(shared, known, &sharer.frame))
        add_sharer(shared, known, sharer);
}

/* An allocator gives its functions the names of C++'s operators too. */
static bool is_operator_alias(const char *name) {
    return strncmp(name, "_Zn", strlen("_Zn")) == 0 || strncmp(name, "_Zd", strlen("_Zd")) == 0;
}

static void add_symbols(struct shared_code *shared, struct map *known, bool has_debug_data) {
    const struct elf_symbol *symbol = shared->symbol;
    ARRAY(const struct elf_symbol *) suspects = {0};
    for (size_t i = 0; i <= symbol->alias_count; i++) {
        const struct elf_symbol *alias = symbol_table_alias(shared->symbols, symbol, i);
        if (alias->size == symbol->size && may_be_folded(shared, alias) &&
            !is_operator_alias(alias->name))
            *ARRAY_APPEND(suspects) = alias;
    }
    for (size_t i = 0; i < suspects.count && suspects.count > 1; i++)
        add_symbol(shared, known, suspects.items[i], has_debug_data);
    free(suspects.items);
}

static const struct elf_symbol *next_forwarder(const struct shared_code *shared,
                                               const struct elf_symbol *previous) {
    return shared->binary != NULL
               ? forwarders_next(shared->symbols, shared->binary, shared->symbol, previous)
               : NULL;
}

/* DWARF describes the code of a jump that the source has, but not of one that gcc put there. */
static void add_forwarders(struct shared_code *shared, struct map *known,
                           const struct elf_symbol *first) {
    for (const struct elf_symbol *jump = first; jump != NULL; jump = next_forwarder(shared, jump)) {
        struct sharer sharer = {0};
        if (debug_info_functions_at(shared->debug_info, jump->start, false, &sharer.function, 1) ==
                0 &&
            debug_info_find_definition(shared->debug_info, shared->symbol->start, jump->name, false,
                                       &sharer.frame) == DEBUG_YES)
            add_sharer(shared, known, sharer);
    }
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* `first | second | third | 2 more` */
static const char *join_names(struct shared_code *shared, bool whole) {
    const char **names = memory_zeroed(shared->sharers.count, sizeof *names);
    for (size_t i = 0; i < shared->sharers.count; i++) {
        const struct symbol_frame *frame = &shared->sharers.items[i].frame;
        names[i] = whole ? frame->full_name : frame->name;
    }
    qsort(names, shared->sharers.count, sizeof *names, compare_names);
    const char *text = names[0];
    size_t distinct = 1;
    for (size_t i = 1; i < shared->sharers.count; i++) {
        if (names[i] != names[i - 1] && ++distinct <= MAX_NAMES_SHOWN)
            text = context_keep(shared->context, memory_format("%s | %s", text, names[i]));
    }
    free(names);
    if (distinct <= MAX_NAMES_SHOWN)
        return text;
    return context_keep(shared->context,
                        memory_format("%s | %zu more", text, distinct - MAX_NAMES_SHOWN));
}

/* Every unit that uses an inline function claims its one copy, and reading them all is slow. */
static bool may_hide_in_other_units(const struct shared_code *shared) {
    const struct elf_symbol *symbol = shared->symbol;
    return shared->linker == LINKER_GOLD &&
           (symbol->binding == STB_GLOBAL || symbol->source != NULL ||
            !name_is_mangled(symbol->name));
}

static void find_sharers(struct shared_code *shared) {
    struct debug_function functions[MAX_DESCRIBED];
    size_t count =
        shared->debug_info == NULL
            ? 0
            : debug_info_functions_at(shared->debug_info, shared->symbol->start,
                                      may_hide_in_other_units(shared), functions, MAX_DESCRIBED);
    shared->sharers.count = 0;
    const struct elf_symbol *forwarder = count > 0 ? next_forwarder(shared, NULL) : NULL;
    if (count <= 1 && shared->symbol->alias_count == 0 && forwarder == NULL)
        return;
    struct map known = {0};
    for (size_t i = 0; i < count; i++) {
        struct symbol_frame frame = debug_info_describe(shared->debug_info, functions[i]);
        add_sharer(shared, &known, (struct sharer){frame, true, functions[i]});
    }
    add_symbols(shared, &known, count > 0);
    add_forwarders(shared, &known, forwarder);
    map_free(&known);
    if (shared->sharers.count < 2)
        return;
    shared->joint_frame =
        (struct symbol_frame){.name = join_names(shared, false),
                              .full_name = join_names(shared, true),
                              .linkage_name = shared->sharers.items[0].frame.linkage_name,
                              .start = shared->symbol->start,
                              .named = true};
}

static struct symbol_chain chain_of(struct shared_code *shared, const struct sharer *sharer,
                                    uint64_t address) {
    if (!sharer->has_scopes)
        return context_chain(shared->context, &sharer->frame, 1);
    struct symbol_frame frames[SYMBOL_MAX_FRAMES];
    size_t count = debug_info_resolve_in(shared->debug_info, sharer->function, address, frames);
    struct symbol_chain chain = context_chain(shared->context, frames, count);
    chain.callee = debug_info_callee(shared->debug_info, sharer->function, address);
    return chain;
}

/* The instances of a template share their source. Other functions' lines would be a guess. */
static struct symbol_chain joint_chain(struct shared_code *shared, struct symbol_chain first) {
    const struct symbol_frame *joint = &shared->joint_frame;
    const struct symbol_frame *real = &first.frames[first.count - 1];
    if (joint->name != real->name || strchr(real->full_name, '<') == NULL)
        return context_chain(shared->context, joint, 1);
    struct symbol_frame frames[SYMBOL_MAX_FRAMES];
    memcpy(frames, first.frames, first.count * sizeof *frames);
    frames[first.count - 1].full_name = joint->full_name;
    return context_chain(shared->context, frames, first.count);
}

bool shared_code_is_shared(struct shared_code *shared, const struct elf_symbol *symbol) {
    if (symbol != NULL && symbol != shared->symbol) {
        shared->symbol = symbol;
        find_sharers(shared);
    }
    return symbol != NULL && shared->sharers.count > 1;
}

struct symbol_chain shared_code_resolve(struct shared_code *shared, uint64_t address) {
    size_t count = shared->sharers.count;
    struct symbol_chain *candidates =
        arena_allocate(&shared->context->arena, count, sizeof *candidates);
    for (size_t i = 0; i < count; i++)
        candidates[i] = chain_of(shared, &shared->sharers.items[i], address);
    struct symbol_chain chain = joint_chain(shared, candidates[0]);
    chain.candidates = candidates;
    chain.candidate_count = count;
    return chain;
}

void shared_code_free(struct shared_code *shared) {
    free(shared->sharers.items);
}
