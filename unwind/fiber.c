#include "unwind/fiber.h"

#include "unwind/memory.h"

enum { WORDS_SEARCHED = 32 };

static bool is_return_address(const struct unwind_space *space, const struct unwind_module *modules,
                              size_t module_count, uintptr_t word) {
    for (size_t i = 0; i < module_count; i++)
        if (range_holds(modules[i].code, word))
            return arch_follows_call(space, word, &(uintptr_t){0});
    return false;
}

bool fiber_starts_here(struct memory *memory, const struct registers *registers,
                       const struct unwind_module *modules, size_t module_count) {
    const struct unwind_space *space = memory->space;
    uintptr_t sp = registers->value[ARCH_SP];
    if (registers->exact || sp % ARCH_STACK_ALIGNMENT != 0 ||
        range_holds(space->stacks[0], sp - 1) || range_holds(space->stacks[1], sp - 1))
        return false;
    /* If frames were left, the next return address would lie not far above. A stack's top is often
     * the end of a mapping, so the search stays in the page. */
    uintptr_t word = 0;
    for (unsigned i = 0; i < WORDS_SEARCHED && sp % SMALLEST_PAGE != 0; i++, sp += WORD_SIZE)
        if (memory_read(memory, sp, &word) &&
            is_return_address(space, modules, module_count, arch_strip(word)))
            return false;
    return true;
}
