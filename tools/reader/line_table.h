/* Decodes the tables that map CPython's bytecode to source lines. They are untrusted.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_LINE_TABLE_H
#define XAGENT_TOOLS_READER_LINE_TABLE_H

#include "tools/reader/cursor.h"

/* The line of the instruction at a byte offset; 0 if it has none, or the table does not tell. */
uint32_t line_table_find(enum format_line_table kind, struct cursor table, uint32_t first_line,
                         uint64_t position);

#endif
