#include "unwind/memory.h"

#include "unwind/arch.h"

/* A piece ends just above the word that was asked for: registers are saved below a return address.
 */
enum { PIECE_SIZE = SMALLEST_PAGE / UNWIND_MOST_PIECES, PIECE_LEAD = PIECE_SIZE - 4 * WORD_SIZE };

void memory_init(struct memory *memory, const struct unwind_space *space, uintptr_t sp) {
    memory->space = space;
    memory->direct = (struct memory_view){0};
    memory->copied = (struct memory_view){0};
    memory->pieces = (struct memory_pieces){0};
    memory->last_miss = 0;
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

static bool view_piece(struct memory *memory, uintptr_t address) {
    const struct memory_pieces *pieces = &memory->pieces;
    size_t index = pieces->count > 0 ? (address - pieces->first) / pieces->stride : 0;
    if (index >= pieces->count)
        return false;
    uintptr_t start = pieces->first + index * pieces->stride;
    memory->copied = (struct memory_view){start, start + PIECE_SIZE,
                                          (uintptr_t)memory->window + index * PIECE_SIZE - start};
    return memory_view_holds(&memory->copied, address);
}

/* Frames as large as a page would cost a system call each. Once two misses have been equally far
 * apart, the next ones most likely are too, and one call fetches them all. */
static bool bring_into_view(struct memory *memory, uintptr_t address) {
    struct memory_pieces *pieces = &memory->pieces;
    uintptr_t stride = address - memory->last_miss;
    memory->last_miss = address;
    if (view_piece(memory, address))
        return true;
    bool repeats = stride == pieces->stride && stride >= SMALLEST_PAGE / 2;
    *pieces = (struct memory_pieces){.first = address - PIECE_LEAD, .stride = stride};
    if (repeats && memory->space->read_pieces != NULL)
        pieces->count = memory->space->read_pieces(pieces->first, stride, memory->window,
                                                   PIECE_SIZE, UNWIND_MOST_PIECES);
    return pieces->count > 0 ? view_piece(memory, address) : move_window(memory, address);
}

bool memory_read(struct memory *memory, uintptr_t address, uintptr_t *value) {
    if (memory_view_holds(&memory->direct, address)) {
        *value = memory_load(address);
        return true;
    }
    if (address % SMALLEST_PAGE > SMALLEST_PAGE - WORD_SIZE)
        return memory->space->read_memory(address, value, WORD_SIZE);
    if (!memory_view_holds(&memory->copied, address) && !bring_into_view(memory, address))
        return false;
    *value = memory_load(address + memory->copied.shift);
    return true;
}
