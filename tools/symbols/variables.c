#include "tools/symbols/variables.h"

#include <stdlib.h>

static void add_section(struct variables *variables, const struct elf_file *file, Elf_Scn *section,
                        const GElf_Shdr *header) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(data, i, &symbol) != NULL; i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_strptr(file->elf, header->sh_link, symbol.st_name);
        if (name == NULL || name[0] == '\0')
            continue;
        range_index_add(&variables->extents, symbol.st_value, symbol.st_value + symbol.st_size,
                        variables->names.count);
        *ARRAY_APPEND(variables->names) = name;
    }
}

void variables_add(struct variables *variables, const struct elf_file *file) {
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *section = NULL;
         file != NULL && elf_file_next_section(file, &section, &header, &name);) {
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            add_section(variables, file, section, &header);
    }
}

void variables_finish(struct variables *variables) {
    range_index_finish(&variables->extents);
    variables->is_finished = true;
}

void variables_free(struct variables *variables) {
    range_index_free(&variables->extents);
    free(variables->names.items);
}
