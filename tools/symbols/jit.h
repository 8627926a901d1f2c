/* Names generated code from the files that its compiler leaves for profilers: /tmp/perf-PID.map
 * and jit-PID.dump. Not signal-safe.
 *
 * A dump is sought in the process's working directory, /tmp and $JITDUMPDIR. LLVM and perf's
 * JVMTI agent put theirs in a folder under .debug/jit/, which is sought in those places and in
 * the user's home. All are under --sysroot if it is given. A file is not used if its time shows
 * that another process with the same pid wrote it. Without a dump's lines, a function has the
 * first line that its label gives, if any. */
#ifndef XAGENT_TOOLS_SYMBOLS_JIT_H
#define XAGENT_TOOLS_SYMBOLS_JIT_H

#include "tools/symbols/context.h"

void jit_resolve(struct symbol_context *context, const struct symbol_process_identity *process,
                 const uint64_t *addresses, size_t count, struct symbol_chain *chains);

#endif
