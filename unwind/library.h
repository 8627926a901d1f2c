/* libunwind, loaded privately and used as if on another process, so that it reads memory and
 * finds tables only through us. Its local mode is not signal-safe, and linking it would replace
 * the host's C++ unwinder. library_load is not signal-safe. */
#ifndef XAGENT_UNWIND_LIBRARY_H
#define XAGENT_UNWIND_LIBRARY_H

#include <stdbool.h>

/* Returns NULL, or a sentence that says why it is not at hand. `folder` may be NULL. */
const char *library_load(const char *folder, bool mincore_is_fatal);

/* On aarch64 its cursor alone is larger than the stack that a walk may use. */
#if defined(__x86_64__) && __has_include(<libunwind.h>)
#define HAVE_LIBUNWIND 1
#include <libunwind.h>

struct library {
    unw_addr_space_t address_space; /* NULL unless it is loaded */
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);
};

extern struct library unwind_library;
extern unw_accessors_t library_accessors;
#endif

#endif
