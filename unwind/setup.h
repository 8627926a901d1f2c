/* What unwind_init found out. Written once, before any walk. */
#ifndef XAGENT_UNWIND_SETUP_H
#define XAGENT_UNWIND_SETUP_H

#include "unwind/unwind.h"

/* An address is 0 where there is no such code. */
struct unwind_known {
    enum unwind_mode mode;
    unsigned long cpu_features; /* AT_HWCAP */
    uintptr_t loader_entry;
    uintptr_t program_entry;
    uintptr_t coroutine_entry;
    bool (*is_coroutine_entry)(uintptr_t return_address);
    enum unwind_code (*describe_code)(const struct unwind_module *module, uintptr_t pc, bool exact,
                                      size_t *frame_size);
    enum unwind_resumption (*resume)(const struct unwind_module *module,
                                     struct unwind_cursor *frame);
    const struct unwind_copied_table *(*find_copied_tables)(const struct unwind_module *module);
    bool (*find_generated)(uintptr_t address, struct unwind_generated *function);
    uintptr_t in_libc;
    uintptr_t musl_start_main;
    uintptr_t musl_thread_exit;
};

extern struct unwind_known unwind_known __attribute__((visibility("hidden")));

#endif
