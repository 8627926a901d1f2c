/* Names generated code from the files that its compiler leaves for profilers: /tmp/perf-PID.map
 * and jit-PID.dump. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_JIT_H
#define XAGENT_TOOLS_SYMBOLS_JIT_H

#include "tools/symbols/context.h"

void jit_resolve(struct symbol_context *context, const struct symbol_process_identity *process,
                 const uint64_t *addresses, size_t count, struct symbol_chain *chains);

#endif
