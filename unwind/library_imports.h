/* What our copy of libunwind gets in place of libc, so that it opens no
 * descriptor, allocates nothing and leaves the signal mask alone.
 *
 * Its memory comes from a fixed area. Its only locks guard its free lists, and only walks take
 * them. Two walks can meet at one, and one walk then waits in futex for a few instructions. That
 * is the only system call of the handler that does not go through SYS(). */
#ifndef XAGENT_UNWIND_LIBRARY_IMPORTS_H
#define XAGENT_UNWIND_LIBRARY_IMPORTS_H

#include <stdbool.h>

/* `libc` is a handle in which to find the functions that are not replaced. Not signal-safe. */
bool library_imports_prepare(void *libc);
void *library_imports_find(const char *name);

/* False for good once its memory is nearly used up, or in a child that was forked while another
 * thread held one of its locks. Signal-safe. */
bool library_imports_are_usable(void);

#endif
