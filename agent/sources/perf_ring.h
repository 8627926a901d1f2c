/* Reads a perf event's ring of records, as linux/perf_event.h lays them out. It makes no system
 * call and trusts no size. For one thread at a time; signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_PERF_RING_H
#define XAGENT_AGENT_SOURCES_PERF_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PERF_RING_MAX_KERNEL_FRAMES = 128, PERF_RING_MAX_BRANCHES = 64 };

struct perf_ring {
    struct perf_event_mmap_page *control;
    const char *data;
    size_t data_size; /* a power of two */
    uint64_t sample_type;
    /* As of the last sample. */
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t samples;
    uint64_t exact_samples; /* whose address is that of the very instruction */
    /* Added up as they are met; the caller takes them. */
    uint64_t lost;
    uint64_t throttles;
};

struct perf_sample {
    uint64_t address;
    bool is_in_kernel;
    uint64_t events;     /* since the last sample, lost ones included */
    uint64_t enabled_ns; /* the thread's time since then, ... */
    uint64_t running_ns; /* ... and how much of it the event had a counter */
    size_t kernel_depth;
    uint64_t kernel_frames[PERF_RING_MAX_KERNEL_FRAMES]; /* innermost first */
    size_t call_count;
    uint64_t calls[PERF_RING_MAX_BRANCHES]; /* the call instructions, innermost first */
};

/* Returns false once there is no further sample. */
bool perf_ring_next(struct perf_ring *ring, struct perf_sample *sample);

/* Whether the kernel has so far marked clearly fewer than nine samples in ten as exact. */
bool perf_ring_shows_skid(const struct perf_ring *ring);

/* The events that a sample stands for, had its event never had to share a counter. `rings` are the
 * thread's, one for each kind of core, and the sample came from the one at `index`. */
uint64_t perf_ring_scaled_events(const struct perf_ring *rings, size_t count, size_t index,
                                 const struct perf_sample *sample);

#endif
