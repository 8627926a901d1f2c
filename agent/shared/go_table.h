/* Reads the function table that Go 1.18 and later link into 64-bit programs, known as .gopclntab.
 * The bytes may be corrupt: every read is checked. Signal-safe. */
#ifndef XAGENT_AGENT_SHARED_GO_TABLE_H
#define XAGENT_AGENT_SHARED_GO_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The start of runtime.moduledata, which lies among a module's variables and leads to the table
 * however the module was linked. */
struct go_module {
    uint64_t header;
    struct go_slice {
        uint64_t address, length, capacity;
    } names, units, files, values, functions, index;
    uint64_t buckets;
    uint64_t first_pc, end_pc;
    uint64_t text;
    uint64_t later_fields[18]; /* they differ between versions */
};

struct go_bytes {
    const uint8_t *start;
    size_t size;
};

struct go_table {
    struct go_bytes names, units, files, values, functions;
    struct go_bytes inline_trees; /* empty if they were not found */
    uint64_t text;
    size_t function_count;
    uint8_t pc_unit;
    bool has_start_lines; /* the layout of Go 1.20 and later */
};

enum { GO_FUNCTION_IS_FIRST_FRAME = 1, GO_FUNCTION_WRITES_SP = 2 };

struct go_function {
    const char *name;
    uint64_t start, end;
    uint32_t start_line; /* 0 if unknown */
    uint8_t flags;
    size_t record; /* its offset in `functions` */
};

struct go_position {
    const char *file; /* NULL if unknown */
    uint32_t line;
};

struct go_inlined_call {
    const char *name;
    uint32_t start_line;
    uint64_t call_pc; /* an address whose position is that of the call */
};

/* The readable bytes from an address on; none if it is not in the module. */
typedef struct go_bytes go_bytes_at(const void *source, uint64_t address);

/* False if `module` is something else, which is quickly seen. The table points into the bytes. */
bool go_table_open(struct go_table *table, const struct go_module *module, go_bytes_at *bytes_at,
                   const void *source);

bool go_table_function(const struct go_table *table, size_t index, struct go_function *function);
bool go_table_find(const struct go_table *table, uint64_t pc, struct go_function *function);

/* The bytes between the stack pointer and the return address. False where Go does not say: in the
 * padding after a function, and in C code. */
bool go_table_frame_size(const struct go_table *table, const struct go_function *function,
                         uint64_t pc, int32_t *size);
struct go_position go_table_position(const struct go_table *table,
                                     const struct go_function *function, uint64_t pc);
/* The innermost one at `pc`. False if the code there is the function's own. */
bool go_table_inlined_call(const struct go_table *table, const struct go_function *function,
                           uint64_t pc, struct go_inlined_call *call);

#endif
