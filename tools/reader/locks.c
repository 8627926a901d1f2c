#include "tools/reader/locks.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tools/profile/shares.h"
#include "tools/profile/slices.h"

/* No sample stands for more, and so no sum of counts overflows. */
#define MAX_TIMES 1e9

bool locks_is_their_event(const struct chunk_state *state) {
    return state->event != MAP_ABSENT &&
           state->builder->profile->event_totals.items[state->event].is_lock;
}

uint32_t locks_find(struct locks *locks, struct profile *profile, const struct profile_lock *lock) {
    uint64_t scope =
        lock->module != PROFILE_NO_MODULE ? (uint64_t)lock->module << 32 : lock->process;
    uint32_t index = map_intern(&locks->indexes, scope, lock->address, profile->locks.count);
    if (index == profile->locks.count) {
        *ARRAY_APPEND(profile->locks) = *lock;
        profile->locks.items[index].first_sample = PROFILE_NONE;
    }
    return index;
}

static uint64_t own_scope(const struct profile_lock *lock) {
    return (uint64_t)lock->module << 32 | lock->process;
}

uint64_t locks_released_us(const struct locks *locks, const struct profile_lock *lock) {
    uint32_t index = map_find(&locks->release_indexes, own_scope(lock), lock->address);
    return index != MAP_ABSENT ? locks->releases_us.items[index] : 0;
}

static void note_release(struct locks *locks, const struct profile_lock *lock, uint64_t time_us) {
    size_t count = locks->releases_us.count;
    uint32_t index = map_intern(&locks->release_indexes, own_scope(lock), lock->address, count);
    uint64_t *latest =
        index == count ? ARRAY_APPEND(locks->releases_us) : &locks->releases_us.items[index];
    *latest = MAX(*latest, time_us);
}

static void note_wait_ended(struct locks *locks, uint32_t thread, uint64_t time_us) {
    if (thread < locks->threads.count && time_us >= locks->threads.items[thread].time_us) {
        locks->threads.items[thread].is_open = false;
    }
}

void locks_note_alive(struct chunk_state *state, uint64_t time_us) {
    struct locks *locks = state->locks;
    while (locks->alive_us.count <= state->process) {
        ARRAY_APPEND(locks->alive_us);
    }
    locks->alive_us.items[state->process] = MAX(locks->alive_us.items[state->process], time_us);
}

/* A wait can be far longer than the range, so only its share inside the range counts. It is counted
 * as one wait in every range that it touches. */
static bool clip(const struct profile_filter *filter, struct lock_span *span) {
    uint64_t until = filter->until_ns > 0 ? filter->until_ns : UINT64_MAX;
    uint64_t start = span->end_ns - MIN(span->length_ns, span->end_ns);
    if (start >= filter->from_ns && span->end_ns < until) {
        return true;
    }
    uint64_t first = MAX(start, filter->from_ns);
    uint64_t last = MIN(span->end_ns, until);
    if (first >= last) {
        return false;
    }
    long double share = (long double)(last - first) / (long double)(span->end_ns - start);
    span->sample.weight = (uint64_t)roundl(share * (long double)span->sample.weight);
    span->length_ns = (uint64_t)roundl(share * (long double)span->length_ns);
    span->end_ns = last;
    return true;
}

/* Whether two threads meet at a lock is a matter of chance, so even a span that was sure to be
 * recorded counts as a random event. */
static struct profile_estimate estimate(const struct profile *profile,
                                        const struct lock_span *span) {
    double weight = profile->is_counted ? span->times : (double)span->sample.weight;
    return (struct profile_estimate){.blocks = span->times, .variance = weight * weight};
}

static void note_first(struct profile_lock *lock, const struct lock_span *span, uint32_t sample) {
    uint64_t start_ns = span->end_ns - MIN(span->length_ns, span->end_ns);
    if (lock->first_sample == PROFILE_NONE || start_ns < lock->first_ns) {
        lock->first_sample = sample;
        lock->first_ns = start_ns;
    }
}

static uint32_t add_clipped(struct builder *builder, const struct lock_span *span) {
    struct profile *profile = builder->profile;
    if (profile->samples.count == 0 || span->end_ns < profile->first_ns) {
        profile->first_ns = span->end_ns;
    }
    profile->last_ns = MAX(profile->last_ns, span->end_ns);
    struct profile_sample part = span->sample;
    part.count = 1;
    part.weight = 0;
    part.longest_ns = span->length_ns;
    part.estimate = estimate(profile, span);
    uint32_t index = builder_sample(builder, &part);
    struct profile_sample *sample = &profile->samples.items[index];
    uint64_t weight = profile->is_counted
                          ? profile_round_count(sample->estimate.blocks, index) - sample->weight
                          : span->sample.weight;
    sample->weight += weight;
    note_first(&profile->locks.items[part.lock], span, index);
    if (builder->options->keep_timeline) {
        *ARRAY_APPEND(profile->timeline) = (struct profile_moment){span->end_ns, weight, index};
    }
    struct profile_moment moment = {span->end_ns, weight, index};
    slices_add(builder, moment, profile->is_counted ? 0 : span->length_ns);
    shares_add(builder, moment, span->length_ns, span->times);
    return index;
}

static bool shows(const struct profile *profile, enum format_lock_role role) {
    return profile->event_type.is_lock &&
           (role == FORMAT_LOCK_HOLDER) == (profile->event_type.view == EVENT_VIEW_HOLDERS);
}

uint32_t locks_add_span(struct builder *builder, const struct lock_span *span) {
    struct profile *profile = builder->profile;
    if (!shows(profile, span->role) && !builder->options->all_events) {
        return PROFILE_NONE;
    }
    struct profile_thread *thread = &profile->threads.items[span->sample.thread];
    thread->samples++;
    thread->recorded_weight += span->sample.weight;
    thread->weight += profile->is_counted ? (uint64_t)round(span->times) : span->sample.weight;
    struct lock_span part = *span;
    if (!clip(&builder->options->filter, &part)) {
        return PROFILE_NONE;
    }
    if (part.sample.stack == PROFILE_EMPTY_STACK) {
        part.sample.stack = builder_mark(builder, PROFILE_EMPTY_STACK, PROFILE_MARK_UNKNOWN);
    }
    return add_clipped(builder, &part);
}

bool locks_take_sample(struct chunk_state *state, uint32_t stack, uint64_t weight, uint32_t module,
                       const uint64_t *details) {
    struct builder *builder = state->builder;
    const struct profile_lock lock = {.module = module,
                                      .process = state->process,
                                      .address = details[FORMAT_LOCK_DETAIL_ADDRESS],
                                      .kind = details[FORMAT_LOCK_DETAIL_KIND]};
    enum format_lock_role role = details[FORMAT_LOCK_DETAIL_ROLE];
    if (role == FORMAT_LOCK_HOLDER) {
        /* A sample without a length adds to an earlier hold, and may be written long after it. */
        if (details[FORMAT_LOCK_DETAIL_LENGTH] > 0) {
            note_release(state->locks, &lock, state->time_us);
        }
    } else {
        note_wait_ended(state->locks, state->thread, state->time_us);
    }
    if (state->owner != OWNER_THIS_EVENT || state->skips_samples) {
        return true;
    }
    if (!builder_admit_weight(builder, weight)) {
        return false;
    }
    double times =
        fmin((double)details[FORMAT_LOCK_DETAIL_COUNT] / FORMAT_LOCK_COUNT_UNIT, MAX_TIMES);
    struct lock_span span = {.role = role,
                             .sample = {.stack = stack,
                                        .thread = state->thread,
                                        .labels = state->labels,
                                        .lock = locks_find(state->locks, builder->profile, &lock),
                                        .weight = weight},
                             .end_ns = chunk_time_ns(state, state->time_us),
                             .length_ns = details[FORMAT_LOCK_DETAIL_LENGTH],
                             .times = times};
    locks_add_span(builder, &span);
    return true;
}

void locks_free(struct locks *locks) {
    map_free(&locks->indexes);
    map_free(&locks->release_indexes);
    free(locks->threads.items);
    free(locks->alive_us.items);
    free(locks->releases_us.items);
}
