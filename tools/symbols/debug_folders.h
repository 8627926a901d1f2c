/* What the folders of --debug-dir hold, under any name and at any depth. They are read once, at the
 * first question. The paths belong to the context. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_DEBUG_FOLDERS_H
#define XAGENT_TOOLS_SYMBOLS_DEBUG_FOLDERS_H

#include "tools/symbols/context.h"

/* The files with this build id, by `position` from 0; NULL past the last. */
const char *debug_folders_file(struct symbol_context *context, const uint8_t *build_id, size_t size,
                               size_t position);
/* The same for the .dwp packages, which have no build id. */
const char *debug_folders_package(struct symbol_context *context, size_t position);

void debug_folders_close(struct debug_folders *folders);

#endif
