#include "agent/runtimes/python/view.h"

#include "agent/runtimes/python/interpreter.h"

enum {
    HINT_SIZE_SHIFT = 48,
    SMALLEST_PAGE = 4096,
    MOST_GAP = 512, /* copying this costs about as much as one more range */
};

#define ADDRESS_END (UINT64_C(1) << HINT_SIZE_SHIFT)

static void fetch_hinted(struct python_view *view) {
    size_t count = 0;
    size_t total = 0;
    for (size_t i = 0; i < MIN(view->thread->hint_count, COUNT_OF(view->ranges)); i++) {
        uint64_t hint = __atomic_load_n(&view->thread->hints[i], __ATOMIC_RELAXED);
        size_t size = hint >> HINT_SIZE_SHIFT;
        if (total + size > sizeof view->bytes)
            break;
        view->ranges[count] = (struct iovec){(void *)(hint % ADDRESS_END), size};
        view->offsets[count++] = (uint16_t)total;
        total += size;
    }
    total = sys_read_ranges(view->ranges, count, view->bytes);
    while (count > 0 && view->offsets[count - 1] + view->ranges[count - 1].iov_len > total)
        count--;
    view->range_count = count;
}

void python_view_open(struct python_view *view, const struct runtime_stack *stack) {
    view->thread = stack->thread;
    view->stack = view->needed = view->window_range = (struct unwind_range){0};
    view->last_range = view->hint_count = 0;
    if (python_range_holds(stack->space->stacks[0], stack->stack_pointers[0]))
        view->stack = (struct unwind_range){stack->stack_pointers[0], stack->space->stacks[0].end};
    fetch_hinted(view);
}

static void end_hint(struct python_view *view) {
    uint64_t size = view->needed.end - view->needed.start;
    if (size > 0 && view->hint_count < RUNTIME_MOST_HINTS)
        view->thread->hints[view->hint_count++] = size << HINT_SIZE_SHIFT | view->needed.start;
}

void python_view_close(struct python_view *view) {
    end_hint(view);
    view->thread->hint_count = view->hint_count;
}

static void note_need(struct python_view *view, struct unwind_range range) {
    struct unwind_range *needed = &view->needed;
    struct unwind_range both = {MIN(needed->start, range.start), MAX(needed->end, range.end)};
    if (range.end + MOST_GAP >= needed->start && range.start <= needed->end + MOST_GAP &&
        both.end - both.start <= sizeof view->bytes / 2) {
        *needed = both;
        return;
    }
    end_hint(view);
    *needed = range;
}

static bool covers(struct unwind_range outer, struct unwind_range inner) {
    return inner.start >= outer.start && inner.end <= outer.end;
}

/* Ranges are mostly needed in the order of the last walk. */
static const uint8_t *find_fetched(struct python_view *view, struct unwind_range wanted) {
    for (size_t tried = 0, i = view->last_range; tried < view->range_count; tried++) {
        uintptr_t start = (uintptr_t)view->ranges[i].iov_base;
        if (covers((struct unwind_range){start, start + view->ranges[i].iov_len}, wanted)) {
            view->last_range = i;
            return view->bytes + view->offsets[i] + (wanted.start - start);
        }
        i = i + 1 < view->range_count ? i + 1 : 0;
    }
    return NULL;
}

/* From 3.11 a frame's callers lie just below it, so the window reaches down to its page's start. */
static const uint8_t *find_in_window(struct python_view *view, struct unwind_range wanted) {
    if (!covers(view->window_range, wanted)) {
        uintptr_t start = wanted.start - wanted.start % SMALLEST_PAGE;
        if (wanted.end - start > sizeof view->window)
            start = wanted.end - sizeof view->window;
        view->window_range = (struct unwind_range){0};
        if (!sys_copy_memory(start, view->window, wanted.end - start))
            return NULL;
        view->window_range = (struct unwind_range){start, wanted.end};
    }
    return view->window + (wanted.start - view->window_range.start);
}

const uint8_t *python_view_get(struct python_view *view, uintptr_t address, size_t size) {
    struct unwind_range wanted = {address, address + size};
    if (address < SMALLEST_PAGE || address >= ADDRESS_END)
        return NULL;
    if (covers(view->stack, wanted))
        return (const uint8_t *)address;
    const uint8_t *copy = find_fetched(view, wanted);
    if (copy == NULL)
        copy = find_in_window(view, wanted);
    if (copy != NULL)
        note_need(view, wanted);
    return copy;
}

uintptr_t python_view_word(struct python_view *view, uintptr_t address) {
    const uint8_t *copy = python_view_get(view, address, sizeof(uintptr_t));
    return copy != NULL ? python_word(copy, 0) : 0;
}
