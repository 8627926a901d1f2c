/* The functions of libunwind that we call. Written once, before any walk. */
#ifndef XAGENT_UNWIND_LIBRARY_API_H
#define XAGENT_UNWIND_LIBRARY_API_H

#include <limits.h> /* for __GLIBC__ */

/* LIBRARY_COLUMNS is the number of registers in libunwind's rows. Finding the library takes
 * glibc's dlinfo. */
#if defined(__GLIBC__) && defined(__x86_64__) && __has_include(<libunwind-x86_64.h>)
#define LIBRARY_TARGET "x86_64"
enum { LIBRARY_COLUMNS = 17 };
#elif defined(__GLIBC__) && defined(__aarch64__) && __has_include(<libunwind-aarch64.h>)
#define LIBRARY_TARGET "aarch64"
enum { LIBRARY_COLUMNS = 97 };
#endif

#ifdef LIBRARY_TARGET
#include <libunwind.h>
/* The cursor of early versions for aarch64 is larger than the stack that a walk may use. */
#if UNW_TDEP_CURSOR_LEN <= 512
#define HAVE_LIBUNWIND 1

struct library_api {
    unw_addr_space_t address_space; /* NULL unless it is loaded */
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_reg_states_iterate) *reg_states_iterate;
    __typeof__(unw_apply_reg_state) *apply_reg_state;
    __typeof__(unw_is_signal_frame) *is_signal_frame;
    __typeof__(unw_get_reg) *get_reg;
    __typeof__(unw_get_save_loc) *get_save_loc;
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);
};

extern struct library_api library_api;
extern unw_accessors_t library_accessors;
#endif
#endif

#endif
