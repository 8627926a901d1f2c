#include "tools/symbols/go_functions.h"

#include <stdlib.h>
#include <string.h>

static struct go_bytes bytes_in_file(const void *file, uint64_t address) {
    struct go_bytes bytes = {0};
    bytes.start = elf_file_bytes_at(file, address, &bytes.size);
    return bytes;
}

/* In position-independent files, some linkers leave pointers zero for the loader to fill in. */
static void relocate(const struct elf_file *file, uint64_t start, uint64_t *words, size_t count) {
    uint32_t relative =
        file->header.e_machine == EM_AARCH64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE;
    GElf_Shdr header;
    const char *name = NULL;
    for (Elf_Scn *section = NULL; elf_file_next_section(file, &section, &header, &name);) {
        Elf_Data *data = header.sh_type == SHT_RELA ? elf_getdata(section, NULL) : NULL;
        GElf_Rela entry;
        for (int i = 0; data != NULL && gelf_getrela(data, i, &entry) != NULL; i++) {
            uint64_t index = (entry.r_offset - start) / sizeof *words;
            if (GELF_R_TYPE(entry.r_info) == relative && index < count)
                words[index] = (uint64_t)entry.r_addend;
        }
    }
}

static bool search_section(struct go_table *table, const struct elf_file *file, const char *name) {
    enum { MODULE_WORDS = sizeof(struct go_module) / sizeof(uint64_t) };
    GElf_Shdr header;
    if (elf_file_section(file, name, &header) == NULL)
        return false;
    struct go_bytes bytes = bytes_in_file(file, header.sh_addr);
    size_t count = header.sh_size / sizeof(uint64_t);
    if (header.sh_size > bytes.size || count < MODULE_WORDS)
        return false;
    uint64_t *words = memory_zeroed(count, sizeof *words);
    memcpy(words, bytes.start, count * sizeof *words);
    relocate(file, header.sh_addr, words, count);
    bool is_found = false;
    for (size_t i = 0; !is_found && i + MODULE_WORDS <= count; i++)
        is_found = go_table_open(table, (const struct go_module *)&words[i], bytes_in_file, file);
    free(words);
    return is_found;
}

/* The table does not always have a section, and does not say where the code and the inline trees
 * are. The module's description does, which has a section of its own since Go 1.26. */
void go_functions_load(struct go_table *table, const struct elf_file *file) {
    if (!search_section(table, file, ".go.module") && !search_section(table, file, ".noptrdata"))
        *table = (struct go_table){0};
}

static struct symbol_frame make_frame(struct symbol_context *context, const char *name,
                                      uint32_t start_line, struct go_position position) {
    name = intern_string(&context->strings, name);
    const char *file =
        position.file != NULL ? intern_string(&context->strings, position.file) : NULL;
    return (struct symbol_frame){
        .name = name,
        .full_name = name,
        .linkage_name = name,
        .definition_file = file,
        .definition_line = start_line,
        .file = file,
        .line = position.line,
        .named = true,
    };
}

size_t go_functions_resolve(const struct go_table *table, struct symbol_context *context,
                            uint64_t address, struct symbol_frame *frames) {
    struct go_function function;
    if (!go_table_find(table, address, &function) ||
        !go_table_frame_size(table, &function, address, &(int32_t){0}))
        return 0;
    size_t count = 0;
    struct go_inlined_call call;
    while (count < SYMBOL_MAX_FRAMES - 1 &&
           go_table_inlined_call(table, &function, address, &call)) {
        frames[count] = make_frame(context, call.name, call.start_line,
                                   go_table_position(table, &function, address));
        frames[count++].inlined = true;
        address = call.call_pc;
    }
    frames[count] = make_frame(context, function.name, function.start_line,
                               go_table_position(table, &function, address));
    frames[count].definition_file = go_table_position(table, &function, function.start).file;
    if (frames[count].definition_file != NULL)
        frames[count].definition_file =
            intern_string(&context->strings, frames[count].definition_file);
    frames[count].start = function.start;
    return count + 1;
}
