/* Decides which allocations are sampled, and what each stands for.
 *
 * Each thread counts down a random number of bytes. The allocation that ends the count is a
 * candidate. With a fixed interval every candidate is sampled. By default the count is short, so
 * that a small heap gets enough samples, and the candidates of a caller or a thread that has had
 * many lately are thinned out. A sample weighs more the smaller its chance was, so totals stay
 * unbiased, and a slow leak is not drowned by a hot loop beside it. Each call is for the calling
 * thread. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_HEAP_SAMPLING_H
#define XAGENT_AGENT_SOURCES_HEAP_SAMPLING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How many samples someone has had; it halves every few seconds. */
struct recent_count {
    uint32_t count;
    uint32_t halvings;
};

struct heap_thread {
    size_t countdown;      /* bytes up to the next candidate; 0 before the first call */
    unsigned candidates;   /* so that a hook can tell that another has been here */
    uint64_t random_state; /* 0 until the first count is drawn */
    struct recent_count recent;
};

extern __thread struct heap_thread heap_thread __attribute__((visibility("hidden")));

/* The fast path. If it is false, call heap_sampling_weigh. */
static inline bool heap_skips(size_t size) {
    if (__builtin_expect(size >= heap_thread.countdown, 0))
        return false;
    heap_thread.countdown -= size;
    return true;
}

/* For a hook whose real function may call another hook, as operator new may call malloc: it counts
 * the call afterwards, unless the other has. No guard is set, so none can be left by an exception.
 */
struct heap_mark {
    size_t countdown;
    unsigned candidates;
};

static inline struct heap_mark heap_mark(void) {
    return (struct heap_mark){heap_thread.countdown, heap_thread.candidates};
}

static inline bool heap_saw_call_since(struct heap_mark mark) {
    return heap_thread.countdown != mark.countdown || heap_thread.candidates != mark.candidates;
}

/* `interval` is the mean number of bytes between candidates. In a forked child too. */
void heap_sampling_begin_process(uint64_t interval, bool adapts);

/* Starts the next count. Returns false if this allocation is not to be sampled after all. */
bool heap_sampling_weigh(size_t size, const void *caller, uint64_t *weight);

#endif
