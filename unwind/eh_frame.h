/* Reads the records of .eh_frame and .debug_frame, and finds a function's entry (FDE) in place
 * through the sorted index in .eh_frame_hdr. Reads only within the given bounds. Signal-safe. */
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

/* Either an FDE or the common entry (CIE) that several of them share. */
struct frame_record {
    /* What follows its length and its id. It has failed for the empty record that ends a table. */
    struct cursor content;
    bool is_cie;
    uintptr_t cie; /* an FDE's */
};

struct frame_record eh_frame_open_record(const struct unwind_section *section, uintptr_t address);

/* False for a CIE, and for a malformed entry. The code's bounds are as the section has them. */
bool eh_frame_read_fde(const struct unwind_section *section, uintptr_t address, struct fde *fde);

/* Returns the number of entries: 0 if the module has no usable index. */
size_t eh_frame_open_index(const struct unwind_module *module,
                           const struct eh_frame_index_entry **entries);

/* False if no entry covers the address, or the entry is malformed. */
bool eh_frame_find(const struct unwind_module *module, uintptr_t address, struct fde *fde);

#endif
