#include "unwind/memory.h"

#include "unwind/arch.h"

void memory_init(struct memory *memory, const struct unwind_space *space, uintptr_t sp) {
    memory->space = space;
    memory->direct = (struct memory_view){0};
    memory->copied = (struct memory_view){0};
    for (size_t i = 0; i < sizeof space->stacks / sizeof space->stacks[0]; i++) {
        struct unwind_range stack = space->stacks[i];
        if (range_holds(stack, sp)) {
            memory->direct.start =
                sp - stack.start > ARCH_RED_ZONE ? sp - ARCH_RED_ZONE : stack.start;
            memory->direct.end = stack.end;
        }
    }
}

/* A page is readable as a whole or not at all, so the window is one page. */
static bool move_window(struct memory *memory, uintptr_t address) {
    uintptr_t page = address - address % SMALLEST_PAGE;
    memory->copied = (struct memory_view){0};
    if (page == 0 || !memory->space->read_memory(page, memory->window, SMALLEST_PAGE))
        return false;
    memory->copied =
        (struct memory_view){page, page + SMALLEST_PAGE, (uintptr_t)memory->window - page};
    return true;
}

bool memory_read(struct memory *memory, uintptr_t address, uintptr_t *value) {
    if (memory_view_holds(&memory->direct, address)) {
        *value = memory_load(address);
        return true;
    }
    if (address % SMALLEST_PAGE > SMALLEST_PAGE - WORD_SIZE)
        return memory->space->read_memory(address, value, WORD_SIZE);
    if (!memory_view_holds(&memory->copied, address) && !move_window(memory, address))
        return false;
    *value = memory_load(address + memory->copied.shift);
    return true;
}
