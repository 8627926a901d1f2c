/* Registers in, frames and a stop reason out. The one entry header of unwind/.
 * unwind_walk is signal-safe and may run in many threads at once; the rest is not, unless it
 * says so. Nothing here allocates with malloc, faults on bad input, or loops without a bound. */
#ifndef XAGENT_UNWIND_UNWIND_H
#define XAGENT_UNWIND_UNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

/* A frame in one word: bit 63 says that the address is exact and not a return address, bits 48 to
 * 62 are the module's id, and the rest is the ELF address in that module. Id 0 is code outside
 * any module, with its run-time address. */
typedef uint64_t unwind_frame;
#define UNWIND_FRAME_EXACT (UINT64_C(1) << 63)
enum { UNWIND_FRAME_MODULE_SHIFT = 48 };

enum unwind_mode {
    UNWIND_AUTO,  /* tables, and frame pointers in code that has none */
    UNWIND_FP,    /* frame pointers, blindly */
    UNWIND_DWARF, /* tables only, read by libunwind */
};

enum unwind_stop {
    UNWIND_STOP_COMPLETE,
    UNWIND_STOP_TOO_DEEP,
    UNWIND_STOP_NO_TABLE,
    UNWIND_STOP_BAD_MEMORY,
    UNWIND_STOP_BAD_FRAME,
    UNWIND_STOP_UNSUPPORTED,
};

struct unwind_range {
    uintptr_t start;
    uintptr_t end;
};

struct unwind_module {
    struct unwind_range code;   /* spans its executable segments */
    uintptr_t bias;             /* run-time address minus ELF address */
    uintptr_t eh_frame_hdr;     /* 0 if it has none */
    struct unwind_range tables; /* readable memory that holds .eh_frame_hdr and .eh_frame */
    /* 1 to 32767. It stands for the file's content and is never given to other content, so rules
     * cached by (id, ELF address) stay true across dlclose. */
    uint32_t id;
};

/* A copy of an .eh_frame or a .debug_frame section. Its addresses are ELF addresses. */
struct unwind_section {
    struct unwind_range bytes;
    uintptr_t address; /* of the original's first byte */
    bool is_debug_frame;
};

struct unwind_index_entry {
    uint32_t function; /* from the start of the module's code */
    uint32_t record;   /* from the start of the section */
};

/* A table that came without an index, and the index that unwind_index_section made for it. */
struct unwind_copied_table {
    struct unwind_section section;
    const struct unwind_index_entry *entries;
    size_t count;
    const struct unwind_copied_table *next;
};

/* A generated function, with the entry (FDE) that its JIT has registered. */
struct unwind_generated {
    struct unwind_range code;
    uintptr_t record;
    /* Rules are cached under this number plus the offset into the code. Those sums lie from 4096
     * to 2^47, and are never given to other code. */
    uint64_t serial;
};

enum { UNWIND_MOST_PIECES = 32 };

/* What a walk may ask of its surroundings. The calls must be signal-safe. */
struct unwind_space {
    /* Returns false if no module has code at the address. `guessed` says that the address was
     * reached by a step that no table vouched for, and so may be garbage. */
    bool (*find_module)(uintptr_t address, bool guessed, struct unwind_module *module);
    /* Reads memory that may not be mapped, without faulting. Costs a system call. */
    bool (*read_memory)(uintptr_t address, void *out, size_t size);
    /* Memory that is read directly: the thread's own stack and its signal stack. Only the part
     * of a range from a stack pointer inside it (less the red zone) upwards is known to be
     * mapped. Either may be empty. */
    struct unwind_range stacks[2];
    /* Like read_memory, for up to UNWIND_MOST_PIECES pieces that lie `stride` apart, in one system
     * call. Returns how many of them, from the first on, it has read. May be NULL. */
    size_t (*read_pieces)(uintptr_t address, size_t stride, void *out, size_t size, size_t count);
};

struct unwind_result {
    size_t depth;
    enum unwind_stop stop;
};

/* What a language runtime knows about code of its own that has no table. */
enum unwind_code {
    UNWIND_CODE_UNKNOWN,
    /* The return address lies at a fixed distance from the stack pointer. Unless that is 0, the
     * caller's frame pointer lies just below it. */
    UNWIND_CODE_PLAIN,
    UNWIND_CODE_OUTERMOST,
    UNWIND_CODE_SPECIAL, /* only the runtime can find the caller, which may be on another stack */
};

struct unwind_cursor {
    uintptr_t pc, sp, fp;
    bool exact;       /* pc is not a return address */
    uintptr_t *notes; /* UNWIND_NOTES words for the runtime, which start as 0 in each walk */
};
enum { UNWIND_NOTES = 2 };

enum unwind_resumption { UNWIND_RESUMED, UNWIND_BEGAN_HERE, UNWIND_LOST };

struct unwind_setup {
    enum unwind_mode mode;
    bool uses_libunwind;
    const char *library_folder; /* searched first for libunwind and what it needs; may be NULL */
    /* Whether a runtime plants this return address, in code without a table, under each of its
     * coroutines. Signal-safe; may be NULL. */
    bool (*is_coroutine_entry)(uintptr_t return_address);
    /* The answer of the first is cached. The second moves the cursor from special code to its
     * caller, on the thread that is walked. Signal-safe; both may be NULL. */
    enum unwind_code (*describe_code)(const struct unwind_module *module, uintptr_t pc, bool exact,
                                      size_t *frame_size);
    enum unwind_resumption (*resume)(const struct unwind_module *module,
                                     struct unwind_cursor *frame);
    /* Asked only about code that no .eh_frame_hdr covers. The first must always give a module the
     * same list. Signal-safe; both may be NULL. */
    const struct unwind_copied_table *(*find_copied_tables)(const struct unwind_module *module);
    bool (*find_generated)(uintptr_t address, struct unwind_generated *function);
};

/* Call once, before any walk. Leaves no descriptor open. Returns NULL, or a sentence that says
 * why libunwind is not at hand; our own decoder then reads the tables. */
const char *unwind_init(const struct unwind_setup *setup);

/* Writes at most `capacity` frames, innermost first. Uses at most 24 KiB of stack. The caller has
 * all signals blocked. */
struct unwind_result unwind_walk(const struct unwind_space *space, const ucontext_t *context,
                                 unwind_frame *frames, size_t capacity);

/* The same, and also writes each frame's stack pointer, unless `stack_pointers` is NULL. A
 * function's variables lie from its own up to its caller's. */
struct unwind_result unwind_walk_placing(const struct unwind_space *space,
                                         const ucontext_t *context, unwind_frame *frames,
                                         uintptr_t *stack_pointers, size_t capacity);

/* Whether the code at an address is where a stack begins: a function that its table calls
 * outermost, or the one that starts at `start_routine`, which may be 0. Signal-safe, with all
 * signals blocked. */
bool unwind_is_first_frame(const struct unwind_module *module, uintptr_t address,
                           uintptr_t start_routine);

/* Whether it has an .eh_frame_hdr that can be searched. Signal-safe. */
bool unwind_has_index(const struct unwind_module *module);

/* Lists the section's entries for the module's code, in order. With `entries` NULL it only counts
 * them. Signal-safe. */
size_t unwind_index_section(const struct unwind_section *section,
                            const struct unwind_module *module, struct unwind_index_entry *entries);

/* Narrows a copy of a segment down to the module's .eh_frame, for when no section header says where
 * that is. False if it holds none. Signal-safe. */
bool unwind_search_for_eh_frame(struct unwind_section *segment, const struct unwind_module *module);

/* Moves *next, at first what a JIT gives to __register_frame, past one more function. False at the
 * table's end. Sets all but the serial. Signal-safe. */
bool unwind_next_generated(const struct unwind_space *space, uintptr_t *next,
                           struct unwind_generated *function);

/* Whether an instruction is likely to start right after these bytes, which may themselves start in
 * the middle of one. Some 48 bytes are enough. With too few to tell, the answer is yes.
 * Signal-safe. */
bool unwind_x86_64_ends_on_boundary(const uint8_t *code, size_t size);

/* In a forked child, so that it never waits for a lock that another thread held inside libunwind.
 * Signal-safe. */
void unwind_after_fork(void);

#endif
