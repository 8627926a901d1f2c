/* The records and frames of scripts. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_SCRIPTS_H
#define XAGENT_TOOLS_READER_SCRIPTS_H

#include "tools/reader/chunk_state.h"
#include "tools/reader/cursor.h"

/* These return false if the record is malformed. */
bool scripts_read_code(struct chunk_state *state, struct cursor *body);
bool scripts_read_runtime(struct chunk_state *state, struct cursor *body);

/* Call it after a MODULE record, which may follow the RUNTIME record that refers to it. */
void scripts_find_interpreter(struct chunk_state *state);

/* `stack` with a script frame inside it, if the view has such frames. */
uint32_t scripts_add_frame(struct chunk_state *state, uint32_t stack, uint64_t address);

#endif
