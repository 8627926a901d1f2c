/* Replaces the functions of libc that our private copy of libunwind calls, so that it opens no
 * descriptor, allocates nothing and leaves the signal mask alone. */
#ifndef XAGENT_UNWIND_LIBRARY_IMPORTS_H
#define XAGENT_UNWIND_LIBRARY_IMPORTS_H

#include <stdbool.h>

/* Call before any of its functions, with its handle. Not signal-safe. */
bool library_imports_replace(void *handle);

/* False for good once its memory is nearly used up, or in a child that was forked while another
 * thread held one of its locks. Signal-safe. */
bool library_imports_are_usable(void);

#endif
