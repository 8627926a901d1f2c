/* Has Node and Java write perf maps during `xagent record`, and moves the names from those into
 * the recording. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_RECORD_JIT_H
#define XAGENT_TOOLS_CLI_RECORD_JIT_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/base/string_list.h"

enum { RECORD_JIT_RUNTIMES = 2 };

/* All zero if no flags were added. */
struct record_jit {
    bool has_flags;
    bool user_wants_maps[RECORD_JIT_RUNTIMES];
    uint64_t start_ns; /* on CLOCK_REALTIME */
};

/* Puts the flags into the environment, which the command is about to inherit. */
void record_jit_add_flags(struct record_jit *jit);

/* Packs the names into the run's `files`, unless they `are_packed`, and deletes the maps that the
 * flags caused. If it fails it says why, and the maps stay. */
bool record_jit_finish(const struct record_jit *jit, const struct string_list *files,
                       bool are_packed, bool is_quiet);

#endif
