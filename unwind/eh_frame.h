/* Finds a function's entry (FDE) in a module's .eh_frame through the sorted index in
 * .eh_frame_hdr, in place. Reads only within module->tables. Signal-safe. */
#ifndef XAGENT_UNWIND_EH_FRAME_H
#define XAGENT_UNWIND_EH_FRAME_H

#include "unwind/cursor.h"

/* Both members are relative to the start of .eh_frame_hdr. */
struct eh_frame_index_entry {
    int32_t function;
    int32_t fde;
};

struct fde {
    uintptr_t start; /* the code that it covers, at run time */
    uintptr_t end;
    struct unwind_range tables;
    struct cursor initial_instructions;
    struct cursor instructions;
    uint64_t code_factor;
    uint64_t data_factor;
    uint64_t return_column;
    bool is_signal_frame;
};

/* Returns the number of entries: 0 if the module has no usable index. */
size_t eh_frame_open_index(const struct unwind_module *module,
                           const struct eh_frame_index_entry **entries);

/* False if no entry covers the address, or the entry is malformed. */
bool eh_frame_find(const struct unwind_module *module, uintptr_t address, struct fde *fde);

#endif
