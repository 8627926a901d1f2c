/* Finds the interpreter's record of a thread, and what that thread is doing. Signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_PYTHON_THREADS_H
#define XAGENT_AGENT_RUNTIMES_PYTHON_THREADS_H

#include "agent/runtimes/python/interpreter.h"
#include "agent/runtimes/python/view.h"

struct python_thread {
    uintptr_t address;
    uintptr_t handle;
    uintptr_t next;
    uintptr_t interpreter;
    uintptr_t frame; /* the innermost */
    uintptr_t c_frame;
};

/* Returns false if the thread runs no Python code. */
bool python_thread_find(const struct python *python, struct python_view *view,
                        const struct runtime_stack *stack, struct python_thread *thread);

/* FORMAT_SCRIPT_MARK_*, or 0. */
uint32_t python_thread_mark(const struct python *python, struct python_view *view,
                            const struct runtime_stack *stack, const struct python_thread *thread);

#endif
