#include "agent/sources/heap/sampling.h"

#include "agent/base/installed.h"
#include "agent/base/notes.h"
#include "agent/base/sys.h"
#include "agent/recorder/live_table.h"
#include "agent/sources/heap/poisson.h"

/* The interval doubles for each step of recent samples, up to a limit. A thread's first ones are
 * free, so that a short run is seen well. */
enum { CALLER_STEP = 384, THREAD_FREE_COUNT = 8192, THREAD_STEP = 1024, MAX_DOUBLINGS = 5 };
enum { RARE_CALLER_STEP = 32 };
enum { CALLER_BITS = 12, HALVING_SHIFT = 32 /* of nanoseconds: about 4 s */ };
enum { LEAST_INTERVAL_UNDER_PRESSURE = 1024 };

__thread struct heap_thread heap_thread;

static struct {
    bool is_on;
    bool adapts;
    uint64_t interval;
    /* Callers that collide share a count, and a race loses one: neither biases a weight. */
    struct recent_count callers[1 << CALLER_BITS];
} sampling;

void heap_sampling_begin_process(uint64_t interval, bool adapts) {
    sampling.interval = interval;
    sampling.adapts = adapts;
    sampling.is_on = true;
    heap_thread = (struct heap_thread){.candidates = heap_thread.candidates + 1};
}

/* xorshift64*: the process's own generator would be a line that all threads write. */
static uint64_t next_random(void) {
    uint64_t state = heap_thread.random_state;
    state ^= state >> 12;
    state ^= state << 25;
    state ^= state >> 27;
    heap_thread.random_state = state;
    return state * UINT64_C(0x2545f4914f6cdd1d);
}

/* One more than the gap, as the byte at which the count ends is the sampled one. */
static void start_count(void) {
    heap_thread.countdown =
        sampling.interval > 0 ? poisson_gap(sampling.interval, next_random()) + 1 : 0;
}

static void add_recent(struct recent_count *recent, uint32_t halvings) {
    uint32_t count = recent->count >> MIN(halvings - recent->halvings, 31U);
    *recent = (struct recent_count){count + 1, halvings};
}

static uint64_t adapted_interval(const struct recent_count *caller) {
    uint32_t of_thread =
        (MAX(heap_thread.recent.count, THREAD_FREE_COUNT) - THREAD_FREE_COUNT) / THREAD_STEP;
    /* A caller that has had hardly any samples keeps them, however busy its thread is. */
    of_thread = MIN(of_thread, caller->count / RARE_CALLER_STEP);
    return sampling.interval << MIN(MAX(caller->count / CALLER_STEP, of_thread), MAX_DOUBLINGS);
}

static uint64_t relieve_table(uint64_t interval) {
    static bool has_warned;
    unsigned pressure = live_table_pressure();
    if (pressure == 0)
        return interval;
    if (!has_warned)
        NOTE_WARNING("The table of live blocks was nearly full, so allocations were sampled more "
                     "sparsely than was asked. The figures are still unbiased estimates.");
    has_warned = true;
    interval = MAX(interval, LEAST_INTERVAL_UNDER_PRESSURE);
    for (; pressure > 0 && interval <= POISSON_MAX_MEAN / 2; pressure--)
        interval *= 2;
    return interval;
}

/* A candidate stands for the weight at the basic interval, and is kept so seldom that it stands for
 * the weight at the longer one. */
static bool thin_out(size_t size, uint64_t interval, uint64_t *weight) {
    *weight = poisson_weight(size, interval);
    return interval == sampling.interval ||
           next_random() % *weight < poisson_weight(size, sampling.interval);
}

/* Many callers may share a wrapper such as xmalloc. The depth of the stack and the size's order of
 * magnitude tell most of them apart, with no walk. */
static struct recent_count *count_of_caller(const void *return_address, size_t size) {
    uint64_t hash = live_table_hash((uintptr_t)return_address);
    hash = live_table_hash(hash ^ (uintptr_t)__builtin_frame_address(0));
    hash = live_table_hash(hash + (uint64_t)__builtin_clzll(size | 1));
    return &sampling.callers[hash >> (64 - CALLER_BITS)];
}

bool heap_sampling_weigh(size_t size, const void *caller, uint64_t *weight) {
    heap_thread.candidates++;
    if (!sampling.is_on) {
        if (agent_is_installed())
            heap_thread.countdown = SIZE_MAX;
        return false;
    }
    if (heap_thread.random_state == 0) {
        heap_thread.random_state = sys_random() | 1;
        start_count();
        if (heap_skips(size))
            return false;
    }
    start_count();
    if (!sampling.adapts)
        return thin_out(size, relieve_table(sampling.interval), weight);
    struct recent_count *of_caller = count_of_caller(caller, size);
    if (!thin_out(size, relieve_table(adapted_interval(of_caller)), weight))
        return false;
    uint32_t halvings = (uint32_t)(sys_monotonic_ns() >> HALVING_SHIFT);
    add_recent(of_caller, halvings);
    add_recent(&heap_thread.recent, halvings);
    return true;
}
