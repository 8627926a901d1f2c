/* From 3.10, each call of the evaluator leaves a marker among its own variables, so the marker's
 * address tells which native frame it is, whatever the build has done to its name and its code.
 *
 *   3.9         no marker; each evaluator runs one frame
 *   3.10        the markers have a chain of their own; each evaluator runs one frame
 *   3.11        the same chain; an evaluator runs the frames up to one that is flagged as its first
 *   from 3.12   the markers are frames in the chain, each after those that its evaluator runs */
#include "agent/runtimes/python/chain.h"

#include "agent/base/notes.h"
#include "agent/runtimes/python/threads.h"
#include "agent/runtimes/scripts.h"

enum { FIRST_MARKER_OWNER = 3, CODE_TAG_MASK = 3, CODE_UNIT_SIZE = 2 };

struct reading {
    const struct python *python;
    const struct runtime_stack *stack;
    struct python_view *view;
    struct python_chain *chain;
    size_t placed;    /* how many frames know their evaluator */
    size_t evaluator; /* the last one found */
};

/* The first native frame from `first` on that holds the address; the depth if there is none. */
static size_t frame_holding(const struct runtime_stack *stack, size_t first, uintptr_t address) {
    for (size_t i = first; i + 1 < stack->walk.depth; i++)
        if (address >= stack->stack_pointers[i] && address < stack->stack_pointers[i + 1])
            return i;
    return stack->walk.depth;
}

/* Gives the marker's evaluator all frames that have none yet. Where the native stack is cut, or is
 * a coroutine's, they may lie beyond its end. */
static bool place_at(struct reading *reading, uintptr_t marker) {
    const struct runtime_stack *stack = reading->stack;
    struct python_chain *chain = reading->chain;
    if (reading->placed == chain->depth)
        return true;
    reading->evaluator = frame_holding(stack, reading->evaluator, marker);
    for (; reading->placed < chain->depth; reading->placed++)
        chain->frames[reading->placed].evaluator = (uint16_t)reading->evaluator;
    return reading->evaluator < stack->walk.depth || stack->walk.stop != UNWIND_STOP_COMPLETE ||
           reading->view->stack.end == 0;
}

static void add_frame(const struct python_layout *layout, uintptr_t address, const uint8_t *record,
                      struct python_chain *chain) {
    struct python_frame *frame = &chain->frames[chain->depth++];
    chain->outermost = address;
    frame->code = python_word(record, layout->frame.code) & ~(uintptr_t)CODE_TAG_MASK;
    frame->instruction = python_int(record, layout->frame.instruction);
    if (layout->minor == 10)
        frame->instruction *= CODE_UNIT_SIZE;
    frame->copy_index =
        layout->code.copies != 0 ? (uint16_t)python_int(record, layout->frame.copy_index) : 0;
}

/* In 3.11. The next evaluator's record must agree on which frame comes next. */
static bool leave_c_frame(struct reading *reading, uintptr_t *c_frame, uintptr_t next) {
    const struct python_layout *layout = &reading->python->layout;
    if (!place_at(reading, *c_frame))
        return false;
    *c_frame = python_view_word(reading->view, *c_frame + layout->c_frame.previous);
    return python_view_word(reading->view, *c_frame + layout->c_frame.frame) == next;
}

static bool follow(struct reading *reading, uintptr_t address, uintptr_t c_frame) {
    const struct python_layout *layout = &reading->python->layout;
    struct python_chain *chain = reading->chain;
    chain->depth = reading->placed = reading->evaluator = 0;
    uintptr_t milestone = 0; /* Brent's way of finding a cycle */
    for (size_t step = 1; address != 0 && chain->depth < PYTHON_MAX_DEPTH; step++) {
        const uint8_t *record = python_view_get(reading->view, address, layout->frame.size);
        if (record == NULL || address == milestone || step > 4 * (size_t)PYTHON_MAX_DEPTH)
            return false;
        milestone = (step & (step - 1)) == 0 ? address : milestone;
        uintptr_t next = python_word(record, layout->frame.previous);
        uint8_t owner = record[layout->frame.owner];
        if (layout->minor < 12 || owner < FIRST_MARKER_OWNER)
            add_frame(layout, address, record, chain);
        else if (!place_at(reading, address))
            return false;
        if (layout->minor == 11 && owner != 0 && !leave_c_frame(reading, &c_frame, next))
            return false;
        address = next;
    }
    chain->is_cut = address != 0;
    for (; chain->is_cut && reading->placed < chain->depth; reading->placed++)
        chain->frames[reading->placed].evaluator = (uint16_t)reading->evaluator;
    return layout->minor < 11 || reading->placed == chain->depth;
}

static bool is_in_module(const struct reading *reading, size_t index) {
    return index < reading->stack->walk.depth &&
           writer_frame_module(reading->stack->frames[index]) == reading->python->module;
}

static size_t list_marked_evaluators(struct reading *reading, uintptr_t c_frame,
                                     uint16_t *evaluators) {
    size_t count = 0;
    for (size_t i = 0; (i = frame_holding(reading->stack, i, c_frame)) < reading->stack->walk.depth;
         i++) {
        if (is_in_module(reading, i))
            evaluators[count++] = (uint16_t)i;
        c_frame =
            python_view_word(reading->view, c_frame + reading->python->layout.c_frame.previous);
    }
    return count;
}

/* The compiler moves rare paths out of the evaluator's symbol. With `by_size`, those are told by
 * the size of their stack frame, which is that of the main part. */
static size_t list_evaluators_by_code(const struct reading *reading, bool by_size,
                                      uint16_t *evaluators) {
    static _Atomic size_t evaluator_size;
    const struct runtime_stack *stack = reading->stack;
    size_t count = 0;
    for (size_t i = 0; i + 1 < stack->walk.depth; i++) {
        size_t size = stack->stack_pointers[i + 1] - stack->stack_pointers[i];
        bool is_main_part = python_range_holds(reading->python->evaluator,
                                               stack->frames[i] & WRITER_FRAME_ADDRESS_MASK);
        if (!is_in_module(reading, i) || !(is_main_part || (by_size && size == evaluator_size)))
            continue;
        evaluators[count++] = (uint16_t)i;
        if (i > 0 && evaluator_size == 0)
            evaluator_size = size;
    }
    return count;
}

/* Before 3.11. An evaluator without a frame is the innermost, on its way in or out. */
static void pair_with_evaluators(struct reading *reading, uintptr_t c_frame) {
    const struct unwind_result *walk = &reading->stack->walk;
    struct python_chain *chain = reading->chain;
    uint16_t evaluators[SCRIPTS_MAX_DEPTH];
    size_t count = c_frame != 0 ? list_marked_evaluators(reading, c_frame, evaluators)
                                : list_evaluators_by_code(reading, false, evaluators);
    if (c_frame == 0 && count < chain->depth)
        count = list_evaluators_by_code(reading, true, evaluators);
    bool is_whole = walk->stop == UNWIND_STOP_COMPLETE && !chain->is_cut && count > 0;
    for (size_t i = 0; i < chain->depth; i++) {
        size_t from_outermost = chain->depth - 1 - i;
        size_t index = is_whole ? count - 1 - MIN(from_outermost, count - 1) : i;
        chain->frames[i].evaluator = index < count ? evaluators[index] : (uint16_t)walk->depth;
    }
}

static bool read_frames(struct reading *reading, const struct python_thread *thread) {
    const struct python_layout *layout = &reading->python->layout;
    bool is_whole = follow(reading, thread->frame, thread->c_frame);
    if (layout->minor < 11) {
        if (is_whole)
            pair_with_evaluators(reading, thread->c_frame);
        return is_whole;
    }
    if (thread->c_frame == 0 || (is_whole && thread->frame != 0) ||
        frame_holding(reading->stack, 0, thread->c_frame) != 0)
        return is_whole;
    /* 3.11 and 3.12 publish an evaluator's record before they fill it. It runs nothing yet. */
    uintptr_t outer = python_view_word(reading->view, thread->c_frame + layout->c_frame.previous);
    uintptr_t frame = python_view_word(reading->view, outer + layout->c_frame.frame);
    return frame != 0 && follow(reading, frame, outer);
}

bool python_chain_read(const struct python *python, const struct runtime_stack *stack,
                       struct python_chain *chain) {
    struct python_view view;
    struct python_thread thread;
    bool is_whole = true;
    chain->depth = 0;
    python_view_open(&view, stack);
    if (python_thread_find(python, &view, stack, &thread)) {
        /* The main interpreter is the last of their list. */
        if (python_view_word(&view, thread.interpreter + python->layout.interpreter.next) != 0)
            NOTE_WARNING("Python ran in a subinterpreter. Those stacks lack the Python functions "
                         "of any other interpreter that called it.");
        chain->mark = python_thread_mark(python, &view, stack, &thread);
        is_whole = read_frames(
            &(struct reading){.python = python, .stack = stack, .view = &view, .chain = chain},
            &thread);
    }
    python_view_close(&view);
    return is_whole;
}
