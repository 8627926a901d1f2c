/* What the agent must know about language runtimes that do without parts of libc. Each has a file
 * of its own and a row in runtime.c. Signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_RUNTIME_H
#define XAGENT_AGENT_RUNTIMES_RUNTIME_H

#include "agent/code/elf_image.h"

struct runtime {
    bool (*is_linked_into)(const struct elf_image *image);
    /* Whether it plants this return address under each of its coroutines. */
    bool (*is_coroutine_entry)(uintptr_t return_address);
    /* As in struct unwind_setup; both may be NULL. For other code: unknown, and lost. */
    enum unwind_code (*describe_code)(const struct unwind_module *module, uintptr_t pc, bool exact,
                                      size_t *frame_size);
    enum unwind_resumption (*resume)(const struct unwind_module *module,
                                     struct unwind_cursor *frame);
    /* It sets masks and signal stacks by raw system calls, runs its handlers on the real signal
     * stack, and sends itself SIGURG. It would wait for ever for one that merged with the agent's,
     * but does not mind spurious ones. */
    bool manages_signals;
    /* No exit handler runs, so there is no last write. */
    bool exits_without_libc;
    /* It takes its environment from the first array, and starts children by raw system calls. */
    bool ignores_environ;
};

extern const struct runtime runtime_go;

/* The runtime whose code is at the address. For any other code, all its traits are false. */
const struct runtime *runtime_at(uintptr_t address);

/* A runtime counts as active while the host's handler for SIGURG is its own. */
void runtime_note_handler(void *handler);
const struct runtime *runtime_active(void);

bool runtime_is_coroutine_entry(uintptr_t return_address);
enum unwind_code runtime_describe_code(const struct unwind_module *module, uintptr_t pc, bool exact,
                                       size_t *frame_size);
enum unwind_resumption runtime_resume(const struct unwind_module *module,
                                      struct unwind_cursor *frame);

#endif
