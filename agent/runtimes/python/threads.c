/* The interpreter keeps a thread's record in thread-local storage, which only that thread could
 * ask for, and not always without allocating. So its lists of threads are searched instead. */
#include "agent/runtimes/python/threads.h"

enum {
    MOST_INTERPRETERS = 64,
    MOST_THREADS = 1 << 16,
    /* Each is a system call. New threads stand first, so this many nearly always do. */
    FREE_STEPS = 16,
    /* The GIL's fields are the same in all builds that have one. */
    GIL_HOLDER = 8,
    GIL_IS_LOCKED = 16,
    GIL_SIZE = 208,
};

static size_t record_size(const struct python_layout *layout) {
    uint32_t last_link = MAX(layout->thread.next, layout->thread.interpreter);
    uint32_t last_frame = MAX(layout->thread.frame, layout->thread.c_frame);
    return MAX(layout->thread.handle, MAX(last_link, last_frame)) + sizeof(uintptr_t);
}

/* Returns whether it is the wanted thread's, and has frames. */
static bool read_thread(const struct python_layout *layout, struct python_view *view,
                        const uint8_t *record, struct python_thread *thread) {
    thread->handle = python_word(record, layout->thread.handle);
    thread->next = python_word(record, layout->thread.next);
    thread->interpreter = python_word(record, layout->thread.interpreter);
    thread->c_frame = layout->thread.c_frame != 0 ? python_word(record, layout->thread.c_frame) : 0;
    if (thread->handle != view->thread->handle)
        return false;
    if (layout->thread.frame != 0) {
        thread->frame = python_word(record, layout->thread.frame);
        /* From 3.15, the record itself holds a first frame, which runs nothing. */
        return thread->frame != 0 &&
               (layout->minor < 15 ||
                python_view_word(view, thread->frame + layout->frame.previous) != 0);
    }
    thread->frame = python_view_word(view, thread->c_frame + layout->c_frame.frame);
    return thread->frame != 0 || python_range_holds(view->stack, thread->c_frame);
}

/* Looks through the interpreters from the newest, up to `end`. A long search is paid off by short
 * ones. */
static bool search(const struct python_layout *layout, struct python_view *view,
                   uintptr_t interpreter, uintptr_t end, struct python_thread *thread) {
    size_t debt = view->thread->search_debt;
    size_t limit = debt > 0 ? FREE_STEPS : MOST_THREADS;
    size_t steps = 0;
    uint8_t record[PYTHON_MOST_RECORD_SIZE];
    for (int i = 0; i < MOST_INTERPRETERS && interpreter != 0 && interpreter != end; i++) {
        thread->address = python_word_at(interpreter + layout->interpreter.threads);
        for (; thread->address != 0 && steps < limit; thread->address = thread->next, steps++) {
            if (!sys_copy_memory(thread->address, record, record_size(layout)))
                break;
            if (read_thread(layout, view, record, thread))
                return true;
        }
        interpreter = python_word_at(interpreter + layout->interpreter.next);
    }
    view->thread->search_debt = debt > 0 ? debt - 1 : steps / FREE_STEPS;
    return false;
}

static bool may_run_python(const struct python *python, const struct runtime_stack *stack) {
    for (size_t i = 0; i < stack->walk.depth; i++)
        if (writer_frame_module(stack->frames[i]) == python->module)
            return true;
    return stack->walk.stop != UNWIND_STOP_COMPLETE;
}

bool python_thread_find(const struct python *python, struct python_view *view,
                        const struct runtime_stack *stack, struct python_thread *thread) {
    const struct python_layout *layout = &python->layout;
    if (!may_run_python(python, stack))
        return false;
    uintptr_t newest = python_view_word(view, python->runtime + layout->runtime.interpreters);
    thread->address = view->thread->state;
    const uint8_t *record = python_view_get(view, thread->address, record_size(layout));
    if (record == NULL || !read_thread(layout, view, record, thread)) {
        bool is_found = search(layout, view, newest, 0, thread);
        view->thread->state = is_found ? thread->address : 0;
        return is_found;
    }
    /* It may have entered a subinterpreter since, where it has another record. */
    struct python_thread inner;
    if (newest != thread->interpreter && search(layout, view, newest, thread->interpreter, &inner))
        *thread = inner;
    return newest != 0;
}

/* The flag is the whole interpreter's, and does not say which thread collects. */
static bool is_collecting(const struct python_layout *layout, struct python_view *view,
                          const struct python_thread *thread, uintptr_t gil) {
    uintptr_t interpreter = thread->interpreter;
    if ((uint32_t)python_view_word(view, interpreter + layout->interpreter.is_collecting) == 0)
        return false;
    if (layout->interpreter.collecting_frame != 0)
        return python_view_word(view, interpreter + layout->interpreter.collecting_frame) ==
               thread->frame;
    if (layout->is_free_threaded)
        return thread->next == 0 &&
               python_view_word(view, interpreter + layout->interpreter.threads) == thread->address;
    return python_view_word(view, gil + GIL_HOLDER) == thread->address &&
           (uint32_t)python_view_word(view, gil + GIL_IS_LOCKED) == 1;
}

uint32_t python_thread_mark(const struct python *python, struct python_view *view,
                            const struct runtime_stack *stack, const struct python_thread *thread) {
    const struct python_layout *layout = &python->layout;
    uintptr_t gil = layout->runtime.gil != 0
                        ? python->runtime + layout->runtime.gil
                        : python_view_word(view, thread->interpreter + layout->interpreter.gil);
    /* A thread that waits for the GIL is in libc, in a futex call on a word inside it. */
    if (writer_frame_module(stack->frames[0]) != python->module && gil != 0 &&
        arch_first_argument(stack->context) - gil < GIL_SIZE)
        return FORMAT_SCRIPT_MARK_GIL;
    return is_collecting(layout, view, thread, gil) ? FORMAT_SCRIPT_MARK_GC : 0;
}
