/* The signal handler, and what a clock calls from it to take a sample. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_SAMPLER_H
#define XAGENT_AGENT_RECORDER_SAMPLER_H

#include <signal.h>

#include "agent/sources/cpu/clock.h"
#include "unwind/unwind.h"

void sampler_on_signal(int number, siginfo_t *info, void *context);

void sampler_init_space(struct unwind_space *space, struct unwind_range stack);

/* What the kernel's own record adds to a sample. */
struct sample_detail {
    const uint64_t *inner_frames; /* innermost first */
    size_t inner_depth;           /* at most BUFFER_MAX_INNER_DEPTH */
    bool replaces_leaf;           /* the last inner frame is the true leaf of the walk */
    bool is_whole_stack;          /* there is nothing to walk */
    enum format_stop stop;        /* of a whole stack */
};

/* The caller holds the thread's lock. The weight is never lost: if there is no time or no room for
 * the sample, it goes to a later one or is written as unsampled. */
void sampler_take(const struct visit *visit, enum format_state state, uint64_t weight);
void sampler_take_detailed(const struct visit *visit, enum format_state state, uint64_t weight,
                           const struct sample_detail *detail);

/* For a thread that sleeps: keep its stack, and charge more time to that later. */
void sampler_remember(const struct visit *visit);
void sampler_repeat(struct thread *thread, int64_t now_ns, uint64_t weight);

#endif
