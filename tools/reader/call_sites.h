/* Finds out whom the callers of folded code call. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_CALL_SITES_H
#define XAGENT_TOOLS_READER_CALL_SITES_H

#include "tools/reader/module_names.h"

/* Sets the callee in the chains of those callers, and keeps only the candidates that are called,
 * in `arena`. It reads no debug data for a profile without folded code. */
void call_sites_read(const struct profile *profile, struct module_names *modules, size_t count,
                     struct arena *arena);

#endif
