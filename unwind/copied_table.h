/* Indexes and searches the tables that no .eh_frame_hdr leads to. Signal-safe. */
#ifndef XAGENT_UNWIND_COPIED_TABLE_H
#define XAGENT_UNWIND_COPIED_TABLE_H

#include "unwind/eh_frame.h"

/* False if no entry covers the address, or the entry is malformed. */
bool copied_table_find(const struct unwind_module *module, uintptr_t address, struct fde *fde);

#endif
