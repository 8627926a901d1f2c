/* One walk's copy of the memory that it reads. A stack changes little between samples, so what the
 * thread's last walk needed is fetched first, in one system call. Signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_PYTHON_VIEW_H
#define XAGENT_AGENT_RUNTIMES_PYTHON_VIEW_H

#include "agent/base/sys.h"
#include "agent/runtimes/runtime.h"

struct python_view {
    struct runtime_thread *thread;
    struct unwind_range stack; /* read directly */
    size_t range_count;
    size_t last_range;
    struct iovec ranges[RUNTIME_MOST_HINTS];
    uint16_t offsets[RUNTIME_MOST_HINTS];
    struct unwind_range needed; /* the hint that is growing */
    size_t hint_count;
    struct unwind_range window_range;
    uint8_t window[4096];
    uint8_t bytes[16 << 10];
};

void python_view_open(struct python_view *view, const struct runtime_stack *stack);
void python_view_close(struct python_view *view);

/* NULL if it cannot be read. The result lasts until the next call. */
const uint8_t *python_view_get(struct python_view *view, uintptr_t address, size_t size);

/* 0 if it cannot be read. */
uintptr_t python_view_word(struct python_view *view, uintptr_t address);

#endif
