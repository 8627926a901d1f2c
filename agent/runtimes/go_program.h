/* The function table of a loaded Go module, and where its runtime keeps what a walk needs. A module
 * is known to be Go's by its Go build id. Signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_GO_PROGRAM_H
#define XAGENT_AGENT_RUNTIMES_GO_PROGRAM_H

#include "agent/code/elf_image.h"
#include "agent/shared/go_table.h"

/* Each offset is 0 if it was not found. */
struct go_program {
    struct go_table table;
    int64_t g_in_tls;     /* the running goroutine, from the thread pointer */
    uint32_t curg_in_m;   /* a thread's user goroutine */
    uint8_t g_in_c_frame; /* the goroutine that called C, from asmcgocall's stack pointer */
};

bool go_is_linked_into(const struct elf_image *image);
bool go_is_named(const struct go_function *function, const char *name);

/* NULL if the module is not Go's, or has no table that we know. The first call for a Go module
 * searches its variables. The result lasts, as Go modules are never unloaded. */
const struct go_program *go_program_of(const struct unwind_module *module);

#endif
