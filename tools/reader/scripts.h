/* The records and frames of scripts. For reader/ only. Not signal-safe.
 *
 * All native frames stay in a recorded stack. The script frames that an evaluator's native frame
 * runs come directly inside it, before whatever it called. If the evaluator lies beyond the end
 * of a cut stack, its script frames come first.
 *
 * A code's name is UTF-8, and is qualified from Python 3.11 on. Its file is as the interpreter
 * has it, so it may be relative to the working directory, or be a name such as <string>. A line
 * table of over 32 KiB is left out. RUNTIME is repeated whenever the number of torn samples has
 * grown. */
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
