/* Fetches files by build id from the servers in DEBUGINFOD_URLS. The client library is loaded only
 * when that is set, so the command needs neither it nor libcurl otherwise. Not signal-safe.
 *
 * The cache and the timeouts are the library's. A server that cannot be reached is not asked
 * again in that run. */
#ifndef XAGENT_TOOLS_SYMBOLS_DEBUGINFOD_H
#define XAGENT_TOOLS_SYMBOLS_DEBUGINFOD_H

#include "tools/symbols/context.h"

enum debuginfod_kind { DEBUGINFOD_DEBUG_FILE, DEBUGINFOD_BINARY, DEBUGINFOD_KIND_COUNT };

/* The path of the file in the client's cache, which the caller frees; or NULL. */
char *debuginfod_fetch(struct symbol_context *context, enum debuginfod_kind kind,
                       const uint8_t *build_id, size_t size);

void debuginfod_close(struct debuginfod *debuginfod);

#endif
