#include "tools/symbols/debug_lines.h"

#include <dwarf.h>
#include <stdlib.h>

/* libdw has inflated the section by now. */
static bool read_program(struct debug_units *units, Dwarf_Die *root, struct line_program *program) {
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(units->file, ".debug_line", &header);
    if (section == NULL)
        section = elf_file_section(units->file, ".zdebug_line", &header);
    Elf_Data *data = elf_getdata(section, NULL);
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    return data != NULL &&
           dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset) == 0 &&
           offset < data->d_size &&
           line_program_read(program, (const uint8_t *)data->d_buf + offset, data->d_size - offset,
                             &units->file->code);
}

static void find_by_sequence(struct debug_lines *lines, Dwarf_Die *root, uint64_t address,
                             uint32_t function_line, struct symbol_frame *frame) {
    size_t id = map_intern(&lines->program_ids, (uintptr_t)root->addr, 0, lines->programs.count);
    if (id == lines->programs.count &&
        !read_program(lines->units, root, ARRAY_APPEND(lines->programs)))
        debug_units_report_damage(lines->units);
    const struct line_row *row =
        line_program_find(&lines->programs.items[id], address, function_line);
    Dwarf_Files *files = debug_units_files(lines->units, root);
    if (row == NULL || files == NULL)
        return;
    frame->file =
        debug_units_source(lines->units, root, dwarf_filesrc(files, row->file, NULL, NULL));
    frame->line = row->line;
}

/* Linkers move the rows of a dropped function to 0, 1 or -1, from where they count upwards. */
static bool has_dropped_rows(const struct range_index *code, Dwarf_Lines *rows, size_t count) {
    Dwarf_Addr lowest = 0;
    return count > 0 && dwarf_lineaddr(dwarf_onesrcline(rows, 0), &lowest) == 0 &&
           range_index_find(code, lowest) == NULL;
}

void debug_lines_find(struct debug_lines *lines, Dwarf_Die *root, uint64_t address,
                      uint32_t function_line, struct symbol_frame *frame) {
    Dwarf_Lines *rows = NULL;
    size_t count = 0;
    if (!dwarf_hasattr(root, DW_AT_stmt_list))
        return;
    bool is_misread = debug_units_is_misread(lines->units, root);
    if (!is_misread && dwarf_getsrclines(root, &rows, &count) != 0) {
        debug_units_report_damage(lines->units);
        return;
    }
    if (is_misread || function_line != 0 ||
        has_dropped_rows(&lines->units->file->code, rows, count)) {
        find_by_sequence(lines, root, address, function_line, frame);
        return;
    }
    Dwarf_Line *row = dwarf_getsrc_die(root, address);
    int line = 0;
    if (row == NULL || dwarf_lineno(row, &line) != 0)
        return;
    frame->file = debug_units_source(lines->units, root, dwarf_linesrc(row, NULL, NULL));
    frame->line = line > 0 ? (uint32_t)line : 0;
}

void debug_lines_free(struct debug_lines *lines) {
    for (size_t i = 0; i < lines->programs.count; i++)
        line_program_free(&lines->programs.items[i]);
    free(lines->programs.items);
    map_free(&lines->program_ids);
}
