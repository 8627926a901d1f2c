/* Decodes the record of a jitdump that gives the source lines of one piece of code. Not
 * signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_JIT_LINES_H
#define XAGENT_TOOLS_SYMBOLS_JIT_LINES_H

#include "tools/base/memory.h"
#include "tools/symbols/context.h"

/* It holds from its offset in the code to that of the next. */
struct jit_line {
    uint64_t offset;
    const char *file;
    uint32_t line;
};

struct jit_lines {
    ARRAY(struct jit_line) list;
};

enum jit_writer { JIT_WRITER_OTHER, JIT_WRITER_V8, JIT_WRITER_LLVM };

struct jit_line_record {
    const char *body;
    size_t size;
    enum jit_writer writer;
    /* From the record that loads the code. */
    uint64_t code_address;
    uint64_t code_size;
    const char *label;
};

/* Adds the record's lines; none if it is for other code, or makes no sense. */
void jit_lines_add(struct symbol_context *context, const struct jit_line_record *record,
                   struct jit_lines *lines);

#endif
