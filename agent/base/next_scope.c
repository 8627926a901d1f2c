#include "agent/base/next_scope.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "agent/shared/string_buffer.h"

enum { MOST_OBJECTS = 32, VERSION_IS_HIDDEN = 0x8000 };

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    uint64_t filter[];
};

struct object {
    uintptr_t bias;
    const struct gnu_hash *hash;
    const Elf64_Sym *symbols;
    const char *names;
    const Elf64_Versym *versions;    /* of the symbols; may be NULL */
    const Elf64_Verdef *definitions; /* of the versions; may be NULL */
};

/* They were loaded before libc, so with the program, and are never unloaded. */
static struct {
    uintptr_t hardware_capabilities;
    bool has_passed_agent;
    size_t count;
    struct object objects[MOST_OBJECTS];
} scope;

static bool has_version(const struct object *object, size_t index, const char *version) {
    const Elf64_Verdef *definition = object->definitions;
    if (definition == NULL || object->versions == NULL)
        return false;
    while (definition->vd_ndx != (object->versions[index] & ~VERSION_IS_HIDDEN)) {
        if (definition->vd_next == 0)
            return false;
        definition = (const void *)((const char *)definition + definition->vd_next);
    }
    const Elf64_Verdaux *name = (const void *)((const char *)definition + definition->vd_aux);
    return strcmp(object->names + name->vda_name, version) == 0;
}

/* An object without the wanted version gives its default one, as another library's wrapper does. */
static const Elf64_Sym *find_in(const struct object *object, const char *name,
                                const char *version) {
    uint32_t hash = 5381;
    for (const char *letter = name; *letter != '\0'; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    const struct gnu_hash *table = object->hash;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *links = buckets + table->bucket_count - table->first_symbol;
    const Elf64_Sym *usual = NULL;
    size_t index = table->bucket_count > 0 ? buckets[hash % table->bucket_count] : 0;
    for (; index != 0; index = links[index] % 2 == 1 ? 0 : index + 1) {
        const Elf64_Sym *symbol = &object->symbols[index];
        if ((links[index] | 1) != (hash | 1) || symbol->st_shndx == SHN_UNDEF ||
            strcmp(object->names + symbol->st_name, name) != 0)
            continue;
        if (version != NULL && has_version(object, index, version))
            return symbol;
        if (object->versions == NULL || (object->versions[index] & VERSION_IS_HIDDEN) == 0)
            usual = symbol;
    }
    return usual;
}

void *next_scope_find(const char *name, const char *version) {
    for (const struct object *object = scope.objects; object < scope.objects + scope.count;
         object++) {
        const Elf64_Sym *symbol = find_in(object, name, version);
        if (symbol == NULL)
            continue;
        uintptr_t address = object->bias + symbol->st_value;
        if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
            return ((void *(*)(uintptr_t, void *))address)(scope.hardware_capabilities, NULL);
        return (void *)address;
    }
    return NULL;
}

static struct object read_object(uintptr_t bias, const Elf64_Dyn *tag) {
    struct object object = {.bias = bias};
    for (; tag != NULL && tag->d_tag != DT_NULL; tag++) {
        /* The loader relocates some of these in place, unless they are read-only. */
        const void *table = (const void *)(tag->d_un.d_ptr + (tag->d_un.d_ptr < bias ? bias : 0));
        if (tag->d_tag == DT_GNU_HASH)
            object.hash = table;
        else if (tag->d_tag == DT_SYMTAB)
            object.symbols = table;
        else if (tag->d_tag == DT_STRTAB)
            object.names = table;
        else if (tag->d_tag == DT_VERSYM)
            object.versions = table;
        else if (tag->d_tag == DT_VERDEF)
            object.definitions = table;
    }
    return object;
}

enum outcome { GO_ON, FOUND_LIBC, GIVE_UP };

static int add_object(struct dl_phdr_info *loaded, size_t size, void *unused) {
    (void)size, (void)unused;
    const Elf64_Dyn *dynamic = NULL;
    for (size_t i = 0; i < loaded->dlpi_phnum; i++)
        if (loaded->dlpi_phdr[i].p_type == PT_DYNAMIC)
            dynamic = (const Elf64_Dyn *)(loaded->dlpi_addr + loaded->dlpi_phdr[i].p_vaddr);
    if (!scope.has_passed_agent) {
        scope.has_passed_agent = dynamic == _DYNAMIC;
        return GO_ON;
    }
    struct object object = read_object(loaded->dlpi_addr, dynamic);
    if (object.hash == NULL || scope.count == MOST_OBJECTS)
        return GIVE_UP;
    scope.objects[scope.count++] = object;
    if (!string_ends_with(loaded->dlpi_name, "/libc.so.6"))
        return GO_ON;
    return find_in(&object, "pthread_create", NULL) != NULL ? FOUND_LIBC : GIVE_UP;
}

bool next_scope_init(void) {
    scope.hardware_capabilities = getauxval(AT_HWCAP);
    return dl_iterate_phdr(add_object, NULL) == FOUND_LIBC;
}
