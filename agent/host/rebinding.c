#include "agent/host/rebinding.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/base/sys.h"

#ifdef __GLIBC__
#ifdef __x86_64__
enum { FUNCTION_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT };
#else
enum { FUNCTION_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT };
#endif

struct order {
    const struct link_map *first;
    unsigned long long load_count;
    const struct rebinding *list;
    size_t count;
};

static int read_load_count(struct dl_phdr_info *object, size_t size, void *count) {
    (void)size;
    *(unsigned long long *)count = object->dlpi_adds;
    return 1;
}

unsigned long long rebinding_load_count(void) {
    unsigned long long count = 0;
    dl_iterate_phdr(read_load_count, &count);
    return count;
}

static uintptr_t tag_value(const Elf64_Dyn *tags, Elf64_Sxword wanted) {
    for (; tags != NULL && tags->d_tag != DT_NULL; tags++)
        if (tags->d_tag == wanted)
            return tags->d_un.d_val;
    return 0;
}

static int has_own_search_path(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const Elf64_Dyn *tags = (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
        return tag_value(tags, DT_RPATH) != 0 || tag_value(tags, DT_RUNPATH) != 0 ||
               (tag_value(tags, DT_FLAGS_1) & DF_1_NODEFLIB) != 0;
    }
    return 0;
}

bool rebinding_path_is_same_for_all(const char *path) {
    return path != NULL && strchr(path, '$') == NULL &&
           (strchr(path, '/') != NULL || dl_iterate_phdr(has_own_search_path, NULL) == 0);
}

/* The loader relocates these in place, unless the section is read-only. */
static const void *table_of(const struct link_map *object, Elf64_Sxword tag) {
    uintptr_t value = tag_value(object->l_ld, tag);
    return value == 0 ? NULL
                      : (const void *)(value + (value < object->l_addr ? object->l_addr : 0));
}

/* What the loader has left on the page of a slot. 0 if the program headers cannot be found. */
static int protection_at(const struct link_map *object, uintptr_t address) {
    Elf64_Ehdr header;
    if (!sys_read_memory(object->l_addr, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    uintptr_t page_mask = ~(sys_page_size() - 1);
    int protection = 0;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr part;
        if (!sys_read_memory(object->l_addr + header.e_phoff + i * sizeof part, &part, sizeof part))
            return 0;
        uintptr_t start = object->l_addr + part.p_vaddr;
        uintptr_t end = start + part.p_memsz;
        if (part.p_type == PT_GNU_RELRO && address >= (start & page_mask) &&
            address < (end & page_mask))
            return PROT_READ;
        if (part.p_type == PT_LOAD && (part.p_flags & PF_W) != 0 && address >= start &&
            address < end)
            protection = PROT_READ | PROT_WRITE;
    }
    return protection;
}

static void write_slot(const struct link_map *object, uintptr_t slot, void *function) {
    int protection = protection_at(object, slot);
    uintptr_t page = slot & ~(sys_page_size() - 1);
    if (protection == 0 || (protection == PROT_READ &&
                            SYS(SYS_mprotect, page, sys_page_size(), PROT_READ | PROT_WRITE) != 0))
        return;
    __atomic_store_n((void **)slot, function, __ATOMIC_RELEASE);
    if (protection == PROT_READ)
        SYS(SYS_mprotect, page, sys_page_size(), PROT_READ);
}

static void rebind_table(const struct link_map *object, Elf64_Sxword table_tag,
                         Elf64_Sxword size_tag, const struct order *order) {
    const Elf64_Rela *entries = table_of(object, table_tag);
    const Elf64_Sym *symbols = table_of(object, DT_SYMTAB);
    const char *names = table_of(object, DT_STRTAB);
    if (entries == NULL || symbols == NULL || names == NULL)
        return;
    const Elf64_Rela *end = entries + tag_value(object->l_ld, size_tag) / sizeof *entries;
    for (const Elf64_Rela *entry = entries; entry < end; entry++) {
        uintptr_t type = ELF64_R_TYPE(entry->r_info);
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entry->r_info)];
        if ((type != FUNCTION_SLOT && type != ADDRESS_SLOT) || symbol->st_shndx != SHN_UNDEF)
            continue;
        void **slot = (void **)(object->l_addr + entry->r_offset);
        for (size_t i = 0; i < order->count; i++)
            if (strcmp(names + symbol->st_name, order->list[i].name) == 0 && *slot != NULL)
                write_slot(object, (uintptr_t)slot, order->list[i].function);
    }
}

static bool needs(const struct link_map *object, const struct link_map *other) {
    const char *names = table_of(object, DT_STRTAB);
    for (const Elf64_Dyn *tag = object->l_ld; names != NULL && tag->d_tag != DT_NULL; tag++)
        if (tag->d_tag == DT_NEEDED &&
            strcmp(basename(names + tag->d_un.d_val), basename(other->l_name)) == 0)
            return true;
    return false;
}

/* What follows a library's dependencies was loaded by a constructor or by another thread. It is
 * bound in its own way, and the loader may still be relocating it. */
static bool came_with(const struct link_map *first, const struct link_map *object) {
    for (const struct link_map *earlier = first; earlier != object; earlier = earlier->l_next)
        if (needs(earlier, object))
            return true;
    return object == first;
}

/* Runs under the loader's lock, which keeps the lists of all namespaces still. New objects are at
 * the end of theirs. If the count differs, the handle may be an old one, and is left alone. */
static int rebind_new_objects(struct dl_phdr_info *any, size_t size, void *argument) {
    (void)size;
    const struct order *order = argument;
    unsigned long long count = 0;
    for (const struct link_map *object = order->first; object != NULL; object = object->l_next)
        count++;
    if (count != any->dlpi_adds - order->load_count)
        return 1;
    for (const struct link_map *object = order->first;
         object != NULL && came_with(order->first, object); object = object->l_next) {
        rebind_table(object, DT_JMPREL, DT_PLTRELSZ, order);
        rebind_table(object, DT_RELA, DT_RELASZ, order);
    }
    return 1;
}

void rebinding_apply(void *handle, unsigned long long load_count, const struct rebinding *list,
                     size_t count) {
    struct link_map *first = NULL;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &first) == 0)
        dl_iterate_phdr(rebind_new_objects, &(struct order){first, load_count, list, count});
}
#endif
