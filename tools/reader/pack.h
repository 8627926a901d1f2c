/* Makes a recording self-contained: adds the names, inline chains and lines of all its addresses.
 * Not signal-safe.
 *
 * Packing twice gives the same bytes. A recording that is still being written gets the names
 * appended instead of being replaced, so that no later sample is lost.
 *
 * pack_own_files leaves out /usr/lib*, /usr/bin, /usr/sbin, /lib, /lib64, /bin and /sbin, whose
 * names are slow to read and seldom change, and asks no debuginfod server. */
#ifndef XAGENT_TOOLS_READER_PACK_H
#define XAGENT_TOOLS_READER_PACK_H

#include "tools/reader/load.h"

/* Writes to `output`, or with NULL changes the recording itself: whole or not at all. Of `options`
 * only the sysroot, the debug folders and only_generated_code count. Warnings about names go to
 * stderr, except with the last. Says why if it fails. */
bool pack_recording(const char *path, const char *output, const struct load_options *options);

/* Appends to the last of the recordings the names that all of them need from files outside the
 * system's folders. Nothing is replaced, so a process may go on writing it, or open it again later.
 * Says why if it fails. */
bool pack_own_files(const char *const *paths, size_t count);

#endif
