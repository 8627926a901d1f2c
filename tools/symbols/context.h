/* What all parts of symbols/ share: the options, the warnings, and the storage for results, which
 * lives as long as the symbolizer. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_CONTEXT_H
#define XAGENT_TOOLS_SYMBOLS_CONTEXT_H

#include "tools/base/arena.h"
#include "tools/base/intern.h"
#include "tools/symbols/types.h"

struct symbol_context {
    struct symbolizer_options options;
    struct intern_table strings;
    struct arena arena;
    struct intern_table warnings;
    struct debuginfod *debuginfod;       /* NULL until it is first asked */
    struct debug_folders *debug_folders; /* the same */
};

/* Passes each distinct message on once. */
__attribute__((format(printf, 2, 3))) void context_warn(struct symbol_context *context,
                                                        const char *format, ...);

/* The context's own copy of `text`, which is freed. */
const char *context_keep(struct symbol_context *context, char *text);

/* The frame `module+0xOFFSET`. */
struct symbol_frame context_unnamed_frame(struct symbol_context *context, const char *module,
                                          uint64_t offset);

/* A chain with the context's own copy of the frames. */
struct symbol_chain context_chain(struct symbol_context *context, const struct symbol_frame *frames,
                                  size_t count);

#endif
