/* What the allocator's hooks call. Any of it may be called at any time: before start-up, in a
 * thread that the agent does not know, in a signal handler, or with the event off. Signal-safe;
 * errno is kept. heap_skips and heap_mark, the fast path of an allocation, are in sampling.h. */
#ifndef XAGENT_AGENT_HEAP_CALLS_H
#define XAGENT_AGENT_HEAP_CALLS_H

#include "agent/recorder/live_table.h"
#include "agent/sources/heap/sampling.h"

/* After the real call, if heap_skips was false. `block` may be NULL. `caller` is the hook's return
 * address. */
void heap_note_block(void *block, size_t size, void *caller);

/* The fast path of a free. If it is true, call heap_note_free before the real function. */
static inline bool heap_may_track(const void *block) {
    return __builtin_expect(live_table_may_hold((uintptr_t)block), 0);
}
void heap_note_free(void *block);

/* Around the real realloc, in place of heap_note_free. */
struct heap_resize {
    uintptr_t address; /* 0 if the block was not sampled */
};
void heap_begin_resize(struct heap_resize *resize, void *block);
void heap_end_resize(struct heap_resize *resize, bool was_freed);

/* After an anonymous mmap or mremap. It does its own countdown. */
void heap_note_mapping(void *start, size_t size, void *caller);

/* Before the range can be reused. */
void heap_note_unmapping(void *start, size_t size);

/* The same afterwards, for what was mapped before that instant of the monotonic clock. Returns
 * whether a part of it was sampled. */
bool heap_note_earlier_unmapping(void *start, size_t size, int64_t before_ns);

/* Before a blocking call: writes what is waiting, as the thread may never wake. */
void heap_before_wait(void);

#endif
