/* Joins the EXPORTS records of a module. Not signal-safe.
 *
 * The agent writes them for a file that is gone, or may soon be. The MODULE record before them
 * may be a repeat. They are used only if all parts were read, and then for every epoch and image
 * with that file. */
#ifndef XAGENT_TOOLS_READER_MODULE_EXPORTS_H
#define XAGENT_TOOLS_READER_MODULE_EXPORTS_H

#include "tools/reader/chunk_state.h"
#include "tools/reader/cursor.h"

/* False if the record is malformed. */
bool module_exports_read(struct chunk_state *state, struct cursor *body);

#endif
