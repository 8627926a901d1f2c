/* Runs a unit's DWARF line program, and keeps its sequences apart. libdw sorts all rows into one
 * list, which mixes up sequences that overlap: those of functions that the linker dropped or
 * folded. A program starts as {0}. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_LINE_PROGRAM_H
#define XAGENT_TOOLS_SYMBOLS_LINE_PROGRAM_H

#include <stdbool.h>

#include "tools/symbols/range_index.h"

struct line_row {
    uint64_t address;
    uint32_t file; /* its number in the unit */
    uint32_t line;
};

struct line_sequence {
    size_t first_row;
    size_t row_count;
};

struct line_program {
    ARRAY(struct line_row) rows;
    ARRAY(struct line_sequence) sequences;
    struct range_index by_address; /* the values are positions in `sequences` */
};

/* Reads the little-endian program at the start of `bytes`, and keeps the sequences that start in
 * `code`. False if it is corrupt; the sequences before the damage can be used. */
bool line_program_read(struct line_program *program, const uint8_t *bytes, size_t size,
                       const struct range_index *code);

/* NULL if no row covers `address`. Of several sequences that start together, this takes the one
 * that begins soonest after `function_line`. */
const struct line_row *line_program_find(const struct line_program *program, uint64_t address,
                                         uint32_t function_line);

void line_program_free(struct line_program *program);

#endif
