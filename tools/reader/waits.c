#include "tools/reader/waits.h"

#include <math.h>
#include <sys/param.h>

#include "tools/profile/filter.h"

static struct open_wait *open_wait_of(struct builder *builder, uint32_t thread) {
    while (builder->open_waits.count <= thread) {
        ARRAY_APPEND(builder->open_waits);
    }
    return &builder->open_waits.items[thread];
}

struct profile_waits waits_follow(struct chunk_state *state, uint32_t stack, unsigned sample_state,
                                  uint64_t weight, const uint64_t *details) {
    const struct profile_process *process =
        &state->builder->profile->processes.items[state->process];
    bool has_counts = process->flags & FORMAT_PROCESS_TELLS_READY;
    struct open_wait *open = open_wait_of(state->builder, state->thread);
    if (sample_state != FORMAT_STATE_OFF_CPU) {
        open->ns = has_counts ? open->ns : 0;
        return (struct profile_waits){0};
    }
    bool goes_on = open->ns > 0 && open->stack == stack;
    *open = (struct open_wait){stack, weight + (goes_on ? open->ns : 0)};
    if (!has_counts) {
        return (struct profile_waits){weight, !goes_on, open->ns, .is_estimate = true};
    }
    /* The bound keeps the sums of a damaged file's counts from overflowing. */
    struct profile_waits waits = {
        .ns = weight,
        .count = MIN(details[FORMAT_WAIT_COUNT], MAX(weight, UINT16_MAX)),
        .longest_ns = details[FORMAT_WAIT_LONGEST],
        .is_estimate = !(details[FORMAT_WAIT_FLAGS] & FORMAT_WAIT_IS_EXACT),
    };
    if (waits.longest_ns == 0) {
        waits.longest_ns = open->ns / MAX(waits.count, 1); /* it was at least their mean */
    }
    open->ns = waits.count == 0 ? open->ns : 0;
    return waits;
}

void waits_clip(struct profile_waits *waits, uint64_t kept_ns) {
    if (kept_ns < waits->ns) {
        waits->is_estimate |= waits->count > 1;
        waits->count = (uint64_t)ceil((double)waits->count * (double)kept_ns / (double)waits->ns);
        waits->ns = kept_ns;
    }
}

bool waits_read_throttling(struct chunk_state *state, struct cursor *body) {
    struct profile *profile = state->builder->profile;
    const struct profile_filter *filter = &state->builder->options->filter;
    struct profile_throttling span = {.process = state->process};
    span.until_us = cursor_field(body);
    span.since_us = cursor_field(body);
    span.group = cursor_field(body);
    span.periods = cursor_field(body);
    span.throttled_periods = cursor_field(body);
    span.throttled_ns = cursor_field(body);
    bool is_in_range =
        chunk_time_ns(state, span.until_us) >= filter->from_ns &&
        (filter->until_ns == 0 || chunk_time_ns(state, span.since_us) < filter->until_ns);
    if (!body->failed && !state->skips_samples && !state->is_replay && is_in_range &&
        span.since_us < span.until_us &&
        filter_keeps_process(filter, &profile->processes.items[state->process])) {
        *ARRAY_APPEND(profile->throttlings) = span;
    }
    return !body->failed;
}
