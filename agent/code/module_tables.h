/* Copies and indexes the unwind tables that a module's .eh_frame_hdr does not lead to. A file can
 * be replaced or cut short at any time, and a copy cannot. Copies last as long as the process.
 * Signal-safe, with all signals blocked.
 *
 * musl-gcc leaves an .eh_frame without an index, and -g -fno-asynchronous-unwind-tables only a
 * .debug_frame. The file is opened once, by the first sample in such code, and must have the
 * build id of the loaded code, or without one its size and time. If the file is out of reach,
 * the loaded image is searched for .eh_frame. A copy has at most 64 MiB, and 8 bytes of index
 * for each function. A .debug_frame is not read if it is compressed or in a separate file, or
 * once a seccomp filter forbids opening files. */
#ifndef XAGENT_AGENT_CODE_MODULE_TABLES_H
#define XAGENT_AGENT_CODE_MODULE_TABLES_H

#include "unwind/unwind.h"

struct tables_request {
    bool wants_eh_frame;
    bool wants_debug_frame;
    bool may_open_file;
    bool is_alone; /* as for private_descriptors_call */
};

/* False until module_tables_load has finished for this module. The list may be empty. */
bool module_tables_find(uint32_t id, const struct unwind_copied_table **tables);

/* Only the first request for a module counts. Later ones wait for its answer. */
const struct unwind_copied_table *module_tables_load(const struct unwind_module *module,
                                                     struct tables_request request);

void module_tables_after_fork(void);

#endif
