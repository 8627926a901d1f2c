/* What the agent must know about language runtimes that do without parts of libc, or that keep
 * frames of their own. Each has a file or folder of its own. Signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_RUNTIME_H
#define XAGENT_AGENT_RUNTIMES_RUNTIME_H

#include "agent/code/elf_image.h"
#include "writer/writer.h"

enum { RUNTIME_MOST_HINTS = 96 };

/* What a thread's walks remember of its interpreter. Nothing in it is trusted, so walks by several
 * threads may share it without a lock. */
struct runtime_thread {
    uintptr_t handle; /* its pthread_t */
    uintptr_t state;  /* the interpreter's record of it, or 0 */
    size_t search_debt;
    size_t hint_count;
    uint64_t hints[RUNTIME_MOST_HINTS]; /* the memory that the last walk needed */
    _Atomic bool has_name;
    _Atomic unsigned name_tries;        /* set to 0 to have the name read again */
    char name[WRITER_THREAD_NAME_SIZE]; /* the interpreter's for it; the last byte stays 0 */
};

/* A native stack, which a merge changes in place. */
struct runtime_stack {
    const struct unwind_space *space;
    const ucontext_t *context;
    struct runtime_thread *thread;
    unwind_frame *frames;
    const uintptr_t *stack_pointers;
    size_t capacity;
    struct unwind_result walk;
};

struct runtime {
    bool (*is_linked_into)(const struct elf_image *image);
    /* Why this program cannot be sampled, and what to do; NULL if it can. May be NULL. */
    const char *(*find_obstacle)(const struct elf_image *program);
    /* Whether it plants this return address under each of its coroutines. */
    bool (*is_coroutine_entry)(uintptr_t return_address);
    /* As in struct unwind_setup; both may be NULL. For other code: unknown, and lost. */
    enum unwind_code (*describe_code)(const struct unwind_module *module, uintptr_t pc, bool exact,
                                      size_t *frame_size);
    enum unwind_resumption (*resume)(const struct unwind_module *module,
                                     struct unwind_cursor *frame);
    /* Only for an interpreter. `adopt` is offered each module until it returns what it has found
     * there, and `merge` then puts script frames among the native ones. */
    struct writer_runtime *(*adopt)(const struct elf_image *image, uint32_t module);
    void (*merge)(struct runtime_stack *stack);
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
extern const struct runtime runtime_python;

/* The runtime whose code is at the address. For any other code, all its traits are false. */
const struct runtime *runtime_at(uintptr_t address);

/* What the runtime of the program with this entry point says of it, or NULL. */
const char *runtime_find_obstacle(uintptr_t entry);

/* A runtime counts as active while the host's handler for SIGURG is its own. */
void runtime_note_handler(void *handler);
const struct runtime *runtime_active(void);

bool runtime_is_coroutine_entry(uintptr_t return_address);
enum unwind_code runtime_describe_code(const struct unwind_module *module, uintptr_t pc, bool exact,
                                       size_t *frame_size);
enum unwind_resumption runtime_resume(const struct unwind_module *module,
                                      struct unwind_cursor *frame);

#endif
