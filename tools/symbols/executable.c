#include "tools/symbols/executable.h"

#include <string.h>

#include "agent/shared/go_cgo.h"
#include "agent/shared/hooks_library.h"
#include "tools/base/memory.h"
#include "tools/symbols/elf_file.h"

static void read_segments(const struct elf_file *file, struct executable *executable) {
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(file->elf, index, &segment) != NULL; index++) {
        size_t size;
        const uint8_t *bytes = elf_file_bytes_at(file, segment.p_vaddr, &size);
        executable->has_unwind_table |= segment.p_type == PT_GNU_EH_FRAME;
        if (segment.p_type != PT_INTERP)
            continue;
        executable->is_dynamic = true;
        executable->uses_musl = bytes != NULL && segment.p_filesz <= size &&
                                memmem(bytes, segment.p_filesz, "ld-musl", 7) != NULL;
    }
}

/* jemalloc as Rust links it and with its usual prefix, mimalloc, and tcmalloc. */
static bool is_allocator(const char *name, bool is_exported) {
    static const char *const prefixed[] = {"_rjem_malloc", "je_malloc", "mi_malloc",
                                           "mi_malloc_aligned", "tc_malloc"};
    for (size_t i = 0; i < COUNT_OF(prefixed); i++)
        if (strcmp(name, prefixed[i]) == 0)
            return true;
    return is_exported && strcmp(name, "malloc") == 0;
}

/* The program holds or calls v8::Isolate, or only calls node::Start in a shared libnode. */
static bool is_of_v8(const char *name) {
    return strncmp(name, "_ZN2v87Isolate", strlen("_ZN2v87Isolate")) == 0 ||
           strcmp(name, "_ZN4node5StartEiPPc") == 0;
}

static void read_symbols(const struct elf_file *file, const char *table,
                         struct executable *executable) {
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section(file, table, &header), NULL);
    GElf_Sym symbol;
    for (int index = 0; data != NULL && gelf_getsym(data, index, &symbol) != NULL; index++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (name == NULL)
            continue;
        executable->has_v8 |= is_of_v8(name);
        executable->has_cgo |=
            header.sh_type == SHT_DYNSYM && go_symbol_shows_cgo(name, symbol.st_shndx == SHN_UNDEF);
        if (symbol.st_shndx == SHN_UNDEF) {
            executable->starts_jvm |=
                strcmp(name, HOOKS_JAVA_SYMBOL) == 0 || strcmp(name, HOOKS_JVM_SYMBOL) == 0;
            continue;
        }
        executable->has_own_allocator |= is_allocator(name, header.sh_type == SHT_DYNSYM);
        executable->has_sanitizer |= strcmp(name, HOOKS_SANITIZER_SYMBOL) == 0;
    }
}

bool executable_inspect(const char *path, struct executable *executable) {
    const char *problem;
    elf_version(EV_CURRENT);
    struct elf_file *file = elf_file_open(path, &problem);
    if (file == NULL)
        return false;
    GElf_Shdr header;
    *executable = (struct executable){
        .machine = file->header.e_machine,
        .is_64_bit = file->header.e_ident[EI_CLASS] == ELFCLASS64,
        /* The loader has no interpreter of its own, and can be run as a program. */
        .is_dynamic = elf_file_section(file, ".gnu.version_d", &header) != NULL,
        .has_unwind_table = elf_file_section(file, ".eh_frame", &header) != NULL ||
                            (elf_file_section(file, ".debug_frame", &header) != NULL &&
                             (header.sh_flags & SHF_COMPRESSED) == 0),
        .has_symbols = elf_file_section(file, ".symtab", &header) != NULL,
        .has_debug_data = elf_file_has_dwarf(file),
        .has_build_id = elf_file_section(file, ".note.gnu.build-id", &header) != NULL,
        .is_go = elf_file_section(file, ".go.buildinfo", &header) != NULL,
    };
    read_segments(file, executable);
    read_symbols(file, ".dynsym", executable);
    read_symbols(file, ".symtab", executable);
    elf_file_close(file);
    return true;
}
