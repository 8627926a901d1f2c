#include "tools/symbols/symbol_table.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"
#include "tools/symbols/names.h"

static bool is_function(const struct elf_file *file, const GElf_Sym *symbol, const char *name) {
    int type = GELF_ST_TYPE(symbol->st_info);
    /* Assembly often has untyped functions, but its untyped local symbols are mere labels. */
    bool untyped_function =
        type == STT_NOTYPE && (symbol->st_size > 0 || GELF_ST_BIND(symbol->st_info) != STB_LOCAL);
    return (type == STT_FUNC || type == STT_GNU_IFUNC || untyped_function) && name[0] != '\0' &&
           symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
           range_index_find(&file->code, symbol->st_value) != NULL;
}

static void add_ada_package(struct symbol_table *table, const char *name, size_t length) {
    map_intern(&table->ada_packages, name_hash(name, length), length, 0);
}

/* GNAT names a file after its unit: `parent-child.adb`. Its own library has other file names, but
 * is known by its functions. */
static void note_ada(struct symbol_table *table, const GElf_Sym *symbol, const char *name) {
    static const char *const STANDARD[] = {"ada", "system", "gnat", "interfaces"};
    if (GELF_ST_TYPE(symbol->st_info) == STT_FILE) {
        if (text_ends_with(name, ".adb") || text_ends_with(name, ".ads"))
            add_ada_package(table, name, strcspn(name, "-."));
    } else if (name[0] == '_' && strncmp(name, "__gnat_", strlen("__gnat_")) == 0) {
        for (size_t i = 0; i < COUNT_OF(STANDARD); i++)
            add_ada_package(table, STANDARD[i], strlen(STANDARD[i]));
    }
}

bool symbol_table_is_ada(const struct symbol_table *table, const struct elf_symbol *symbol) {
    if (table->ada_packages.count == 0)
        return false;
    const char *end = strstr(symbol->name, "__");
    size_t length = end != NULL ? (size_t)(end - symbol->name) : 0;
    return strncmp(symbol->name, "_ada_", strlen("_ada_")) == 0 ||
           map_find(&table->ada_packages, name_hash(symbol->name, length), length) != MAP_ABSENT;
}

static enum symbol_version version_of(Elf_Data *versions, int index) {
    enum { HIDDEN = 0x8000 };
    GElf_Versym version = 0;
    if (gelf_getversym(versions, index, &version) == NULL || version <= VER_NDX_GLOBAL)
        return VERSION_NONE;
    return version & HIDDEN ? VERSION_OLD : VERSION_DEFAULT;
}

static bool add_section(struct symbol_table *table, const struct elf_file *file, Elf_Scn *section,
                        const GElf_Shdr *header) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Shdr unused;
    Elf_Data *versions = header->sh_type == SHT_DYNSYM
                             ? elf_getdata(elf_file_section(file, ".gnu.version", &unused), NULL)
                             : NULL;
    const char *source = NULL;
    bool sound = data != NULL;
    bool has_statics = false;
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(data, i, &symbol) != NULL; i++) {
        const char *name = elf_strptr(file->elf, header->sh_link, symbol.st_name);
        sound = sound && name != NULL;
        if (name != NULL && GELF_ST_TYPE(symbol.st_info) == STT_FILE)
            source = name[0] != '\0' ? name : NULL;
        if (name != NULL)
            note_ada(table, &symbol, name);
        if (name == NULL || !is_function(file, &symbol, name))
            continue;
        uint8_t binding = GELF_ST_BIND(symbol.st_info);
        bool is_static = binding == STB_LOCAL &&
                         GELF_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT && source != NULL;
        has_statics = has_statics || is_static;
        *ARRAY_APPEND(table->symbols) = (struct elf_symbol){
            .name = name,
            .source = is_static ? source : NULL,
            .start = symbol.st_value,
            .size = symbol.st_size,
            .binding = binding,
            .version = version_of(versions, i),
            .may_extend = has_statics && !is_static && GELF_ST_TYPE(symbol.st_info) == STT_FUNC,
        };
    }
    return sound;
}

bool symbol_table_add(struct symbol_table *table, const struct elf_file *file, uint32_t type) {
    GElf_Shdr header;
    const char *name;
    size_t earlier = table->symbols.count;
    for (Elf_Scn *section = NULL; elf_file_next_section(file, &section, &header, &name);) {
        if (header.sh_type == type && !add_section(table, file, section, &header)) {
            table->symbols.count = earlier;
            return false;
        }
    }
    return true;
}

static int order(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

/* The vdso's plain aliases would look like the libc functions that call them. */
static size_t obscurity(const char *name) {
    if (strncmp(name, "__vdso_", strlen("__vdso_")) == 0)
        return 0;
    return 1 + strspn(name, "_");
}

static int binding_rank(uint8_t binding) {
    return binding == STB_LOCAL ? 2 : binding == STB_WEAK;
}

/* Among aliases, the name that a programmer would call comes first. */
static int compare_symbols(const void *left, const void *right) {
    const struct elf_symbol *a = left;
    const struct elf_symbol *b = right;
    int result = order(a->start, b->start);
    if (result == 0)
        result = order(a->size == 0, b->size == 0);
    /* Most aliases are one name in two tables, which needs no closer look. */
    if (result == 0 && strcmp(a->name, b->name) == 0)
        return binding_rank(a->binding) - binding_rank(b->binding);
    if (result == 0)
        result = order(obscurity(a->name), obscurity(b->name));
    if (result == 0)
        result = binding_rank(a->binding) - binding_rank(b->binding);
    if (result == 0)
        result = order(name_plain_length(a->name), name_plain_length(b->name));
    return result != 0 ? result : strcmp(a->name, b->name);
}

static void add_alias(struct symbol_table *table, struct elf_symbol *best,
                      const struct elf_symbol *alias) {
    struct elf_symbol *last =
        best->alias_count > 0 ? &table->aliases.items[table->aliases.count - 1] : best;
    /* An exported function is in two tables. */
    if (strcmp(last->name, alias->name) == 0) {
        last->version = alias->version > last->version ? alias->version : last->version;
        return;
    }
    if (best->alias_count++ == 0)
        best->first_alias = (uint32_t)table->aliases.count;
    *ARRAY_APPEND(table->aliases) = *alias;
}

const struct elf_symbol *symbol_table_alias(const struct symbol_table *table,
                                            const struct elf_symbol *symbol, size_t number) {
    return number == 0 ? symbol : &table->aliases.items[symbol->first_alias + number - 1];
}

static void set_aliases_aside(struct symbol_table *table) {
    struct elf_symbol *symbols = table->symbols.items;
    size_t kept = 0;
    if (table->symbols.count > 1)
        qsort(symbols, table->symbols.count, sizeof *symbols, compare_symbols);
    for (size_t i = 0; i < table->symbols.count; i++) {
        if (kept == 0 || symbols[kept - 1].start != symbols[i].start)
            symbols[kept++] = symbols[i];
        else
            add_alias(table, &symbols[kept - 1], &symbols[i]);
    }
    table->symbols.count = kept;
}

void symbol_table_finish(struct symbol_table *table, const struct elf_file *file) {
    set_aliases_aside(table);
    const struct elf_symbol *symbols = table->symbols.items;
    for (size_t i = 0; i < table->symbols.count; i++) {
        uint64_t start = symbols[i].start;
        const struct range *section = range_index_find(&file->code, start);
        if (section == NULL)
            continue;
        uint64_t end = section->end;
        if (symbols[i].size == 0 && i + 1 < table->symbols.count && symbols[i + 1].start < end)
            end = symbols[i + 1].start;
        if (symbols[i].size > 0)
            range_index_add(&table->extents, start, start + symbols[i].size, i);
        else
            range_index_add(&table->gaps, start, end, i);
    }
    range_index_finish(&table->extents);
    range_index_finish(&table->gaps);
}

const struct elf_symbol *symbol_table_find(const struct symbol_table *table,
                                           struct unwind_table *unwind, uint64_t address) {
    const struct range *extent = range_index_find(&table->extents, address);
    if (extent != NULL)
        return &table->symbols.items[extent->value];
    const struct range *gap = range_index_find(&table->gaps, address);
    if (gap == NULL)
        return NULL;
    const struct elf_symbol *symbol = &table->symbols.items[gap->value];
    const struct range *entry = unwind_table_find(unwind, address);
    bool belongs = entry != NULL ? entry->start == symbol->start : symbol->may_extend;
    return belongs ? symbol : NULL;
}

bool symbol_table_has_name(struct symbol_table *table, const char *name) {
    bool is_filled = table->names.count > 0;
    for (size_t i = 0; i < table->symbols.count && !is_filled; i++) {
        size_t length = name_plain_length(table->symbols.items[i].name);
        map_intern(&table->names, name_hash(table->symbols.items[i].name, length), length, i);
    }
    return map_find(&table->names, name_hash(name, strlen(name)), strlen(name)) != MAP_ABSENT;
}

/* Only the names of parts and clones are entered, which keeps the map small. */
static void link_namesakes(struct symbol_table *table) {
    struct elf_symbol *symbols = table->symbols.items;
    struct map first_by_name = {0};
    for (size_t i = 0; i < table->symbols.count; i++) {
        size_t length = name_plain_length(symbols[i].name);
        symbols[i].next_namesake = (uint32_t)i;
        if (symbols[i].name[length] == '.')
            map_intern(&first_by_name, name_hash(symbols[i].name, length), length, i);
    }
    for (size_t i = 0; i < table->symbols.count; i++) {
        size_t length = name_plain_length(symbols[i].name);
        uint32_t first = map_find(&first_by_name, name_hash(symbols[i].name, length), length);
        if (first != MAP_ABSENT && first != i) {
            symbols[i].next_namesake = symbols[first].next_namesake;
            symbols[first].next_namesake = (uint32_t)i;
        }
    }
    map_free(&first_by_name);
    table->linked = true;
}

/* Goes round the ring of symbols with one plain name, and gives NULL when it is back at `first`. */
static const struct elf_symbol *next_namesake(struct symbol_table *table,
                                              const struct elf_symbol *first,
                                              const struct elf_symbol *current) {
    if (!table->linked)
        link_namesakes(table);
    const struct elf_symbol *next = &table->symbols.items[current->next_namesake];
    return next != first ? next : NULL;
}

/* Of the symbols that `part` may have been made from, named by its first `length` characters: the
 * static one of the same source file, or else a global one. NULL if there is none. */
static const struct elf_symbol *find_whole(struct symbol_table *table,
                                           const struct elf_symbol *part, size_t length) {
    const struct elf_symbol *best = NULL;
    for (const struct elf_symbol *other = part; (other = next_namesake(table, part, other));) {
        if (strcspn(other->name, "@") != length || memcmp(other->name, part->name, length) != 0)
            continue;
        if (other->source == part->source)
            return other;
        if (other->source == NULL)
            best = other;
    }
    return best;
}

/* For a cold part or a basic-block section, the code that it was split from; else `symbol`. */
static const struct elf_symbol *hot_part(struct symbol_table *table,
                                         const struct elf_symbol *symbol) {
    const char *suffix = name_part_suffix(symbol->name);
    const struct elf_symbol *whole =
        suffix != NULL ? find_whole(table, symbol, (size_t)(suffix - symbol->name)) : NULL;
    return whole != NULL ? whole : symbol;
}

const struct elf_symbol *symbol_table_original(struct symbol_table *table,
                                               const struct elf_symbol *symbol) {
    symbol = hot_part(table, symbol);
    size_t length = name_plain_length(symbol->name);
    /* LTO numbers static functions of one name to keep them apart: those are no clones. */
    if (symbol->name[length] != '.' || strstr(symbol->name, ".lto_priv") != NULL ||
        strstr(symbol->name, ".llvm") != NULL)
        return symbol;
    const struct elf_symbol *original = find_whole(table, symbol, length);
    if (original != NULL)
        return original;
    original = symbol;
    for (const struct elf_symbol *other = symbol; (other = next_namesake(table, symbol, other));) {
        if (other->source == symbol->source && other < original && hot_part(table, other) == other)
            original = other;
    }
    return original;
}

void symbol_table_function_ranges(struct symbol_table *table, const struct elf_symbol *symbol,
                                  struct range_index *ranges) {
    const struct elf_symbol *entry = hot_part(table, symbol);
    for (const struct elf_symbol *part = entry; part; part = next_namesake(table, entry, part)) {
        if (hot_part(table, part) == entry)
            range_index_add(ranges, part->start, part->start + part->size, 0);
    }
}

void symbol_table_free(struct symbol_table *table) {
    free(table->symbols.items);
    free(table->aliases.items);
    map_free(&table->names);
    map_free(&table->ada_packages);
    range_index_free(&table->extents);
    range_index_free(&table->gaps);
}
