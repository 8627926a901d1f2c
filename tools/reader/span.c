#include "tools/reader/span.h"

#include <sys/param.h>

static void cover(struct time_span *span, uint64_t from_ns, uint64_t last_ns) {
    span->from_ns = span->until_ns == 0 ? from_ns : MIN(span->from_ns, from_ns);
    span->until_ns = MAX(span->until_ns, last_ns + 1);
}

void span_note_chunk(const struct chunk_state *state, uint64_t epoch) {
    struct time_span *span = &state->builder->profile->span;
    if (epoch == 0) {
        cover(span, chunk_time_ns(state, 0), chunk_time_ns(state, 0));
    }
    if (state->has_samples) {
        uint64_t first_ns = chunk_time_ns(state, state->first_sample_us);
        cover(span, first_ns, chunk_time_ns(state, state->last_sample_us));
        span->first_sample_ns =
            state->builder->has_seen_samples ? MIN(span->first_sample_ns, first_ns) : first_ns;
        state->builder->has_seen_samples = true;
    }
}

void span_finish(struct profile *profile, struct presences *presences, const struct locks *locks,
                 const struct heap *heap) {
    profile->span.start_real_ns = profile->start_real_ns;
    for (uint32_t process = 0; process < locks->alive_us.count; process++) {
        uint64_t last_us =
            MAX(locks->alive_us.items[process], presences_last_us(presences, process));
        uint64_t last_ns = profile_time_ns(profile, process, last_us);
        if (process < heap->processes.count) {
            last_ns = MAX(last_ns, heap->processes.items[process].last_ns);
        }
        if (last_us > 0) {
            cover(&profile->span, last_ns, last_ns);
        }
    }
}
