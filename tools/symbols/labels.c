#include "tools/symbols/labels.h"

#include <stdlib.h>
#include <string.h>

/* Of the symbols at one address, the best is last. */
static int compare_labels(const void *left, const void *right) {
    const struct label *a = left;
    const struct label *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->name == NULL || b->name == NULL)
        return (a->name == NULL) - (b->name == NULL);
    return a->is_global != b->is_global ? a->is_global - b->is_global : strcmp(b->name, a->name);
}

/* False if the local symbols were stripped: any of them may have been between two labels. */
static bool read_symbols(struct labels *labels) {
    const struct elf_file *file = labels->file;
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section(file, ".symtab", &header), NULL);
    bool has_statics = false;
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(data, i, &symbol) != NULL; i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        int type = GELF_ST_TYPE(symbol.st_info);
        bool is_global = GELF_ST_BIND(symbol.st_info) != STB_LOCAL;
        /* aarch64 marks code with $x, and data with $d. */
        if (name == NULL || name[0] == '\0' || name[0] == '$' || name[0] == '.' ||
            type == STT_TLS || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS ||
            range_index_find(&file->code, symbol.st_value) == NULL)
            continue;
        has_statics = has_statics || (type == STT_FUNC && !is_global);
        *ARRAY_APPEND(labels->all) =
            (struct label){type == STT_NOTYPE ? name : NULL, symbol.st_value, is_global};
    }
    return has_statics;
}

static void load(struct labels *labels, const struct symbol_table *symbols,
                 struct unwind_table *unwind) {
    if (labels->file == NULL || !read_symbols(labels))
        return;
    struct label *all = labels->all.items;
    qsort(all, labels->all.count, sizeof *all, compare_labels);
    for (size_t i = 0; i < labels->all.count; i++) {
        uint64_t start = all[i].start;
        if (all[i].name == NULL || range_index_find(&symbols->extents, start) != NULL ||
            unwind_table_find(unwind, start) != NULL)
            continue;
        uint64_t end = range_index_find(&labels->file->code, start)->end;
        if (i + 1 < labels->all.count && all[i + 1].start < end)
            end = all[i + 1].start;
        if (start < end)
            range_index_add(&labels->extents, start, end, i);
    }
}

const struct range *labels_find(struct labels *labels, const struct symbol_table *symbols,
                                struct unwind_table *unwind, uint64_t address) {
    if (!labels->loaded) {
        load(labels, symbols, unwind);
        range_index_finish(&labels->extents);
        labels->loaded = true;
    }
    return range_index_find(&labels->extents, address);
}

void labels_free(struct labels *labels) {
    free(labels->all.items);
    range_index_free(&labels->extents);
}
