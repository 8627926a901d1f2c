#include "tools/reader/stuck.h"

#include <sys/param.h>

#include "tools/base/units.h"

struct finisher {
    struct locks *locks;
    struct builder *builder;
    struct presences *presences;
    struct map threads; /* by tid and process; by tid and PROFILE_NONE, the latest of any */
};

bool stuck_read(struct chunk_state *state, struct cursor *body) {
    struct locks *locks = state->locks;
    struct long_wait wait = {.labels = state->labels, .event = state->event};
    wait.time_us = cursor_field(body);
    wait.since_us = cursor_field(body);
    wait.is_open = wait.since_us != 0;
    wait.lock.process = state->process;
    wait.lock.kind = cursor_field(body);
    uint64_t module = cursor_field(body);
    wait.lock.address = cursor_field(body);
    wait.holder_tid = cursor_field(body);
    if (body->failed || state->thread == PROFILE_NONE || module >= FORMAT_MAX_MODULES) {
        return false;
    }
    if (state->is_replay || !locks_is_their_event(state)) {
        return true;
    }
    if (!samples_read_whole_stack(state, body, &wait.stack)) {
        return false;
    }
    wait.lock.module =
        module >= FORMAT_FIRST_MODULE ? samples_find_module(state, module) : PROFILE_NO_MODULE;
    while (locks->threads.count <= state->thread) {
        ARRAY_APPEND(locks->threads);
    }
    if (wait.time_us >= locks->threads.items[state->thread].time_us) {
        locks->threads.items[state->thread] = wait;
    }
    locks_note_alive(state, wait.time_us);
    presences_watch(state->presences, state->process);
    return true;
}

/* The holder of a lock in shared memory may be in another process. */
static uint32_t find_holder(struct finisher *finisher, uint64_t tid, uint32_t process) {
    const struct profile *profile = finisher->builder->profile;
    if (tid == 0) {
        return PROFILE_NONE;
    }
    if (finisher->threads.count == 0) {
        for (uint32_t index = 0; index < profile->threads.count; index++) {
            const struct profile_thread *thread = &profile->threads.items[index];
            map_set(&finisher->threads, thread->tid, thread->process, index);
            map_set(&finisher->threads, thread->tid, PROFILE_NONE, index);
        }
    }
    uint32_t thread = map_find(&finisher->threads, tid, process);
    thread = thread != MAP_ABSENT ? thread : map_find(&finisher->threads, tid, PROFILE_NONE);
    return thread != MAP_ABSENT ? thread : PROFILE_NONE;
}

/* A holder that is stuck itself is shown where it waits. Of any other, no place is known. */
static struct profile_sample holder_sample(const struct finisher *finisher,
                                           const struct profile_stuck *stuck, uint32_t process) {
    const struct locks *locks = finisher->locks;
    struct profile_sample sample = {.thread = stuck->holder, .lock = stuck->lock};
    if (stuck->holder == PROFILE_NONE) {
        sample.thread = builder_thread(finisher->builder, process, 0);
    } else if (stuck->holder < locks->threads.count &&
               locks->threads.items[stuck->holder].is_open) {
        sample.stack = locks->threads.items[stuck->holder].stack;
        sample.labels = locks->threads.items[stuck->holder].labels;
    }
    sample.stack = builder_mark(finisher->builder, sample.stack, PROFILE_MARK_STILL_HELD);
    return sample;
}

/* Earlier holders have been charged for the wait up to their release. */
static void add_samples(const struct finisher *finisher, const struct long_wait *wait,
                        struct profile_stuck *stuck, uint64_t end_us) {
    struct builder *builder = finisher->builder;
    struct profile *profile = builder->profile;
    profile->event_totals.items[wait->event].samples++;
    profile->event_totals.items[wait->event].weight += stuck->waited_ns;
    struct lock_span span = {.role = FORMAT_LOCK_WAITER,
                             .sample = {.stack = wait->stack,
                                        .thread = stuck->thread,
                                        .labels = wait->labels,
                                        .lock = stuck->lock,
                                        .weight = stuck->waited_ns},
                             .end_ns = profile_time_ns(profile, wait->lock.process, end_us),
                             .length_ns = stuck->waited_ns,
                             .times = 1};
    stuck->sample = locks_add_span(builder, &span);
    uint64_t held_us = MAX(wait->since_us, locks_released_us(finisher->locks, &wait->lock));
    if (profile->event_type.view == EVENT_VIEW_HOLDERS && held_us < end_us) {
        span.role = FORMAT_LOCK_HOLDER;
        span.sample = holder_sample(finisher, stuck, wait->lock.process);
        span.sample.weight = span.length_ns = (end_us - held_us) * UNITS_NS_PER_US;
        locks_add_span(builder, &span);
    }
}

static void finish_wait(struct finisher *finisher, uint32_t thread, const struct long_wait *wait) {
    struct builder *builder = finisher->builder;
    struct profile *profile = builder->profile;
    uint32_t process = wait->lock.process;
    uint64_t end_us = MAX(finisher->locks->alive_us.items[process],
                          presences_last_us(finisher->presences, process));
    if (end_us < wait->since_us || end_us - wait->since_us > INT64_MAX / UNITS_NS_PER_US) {
        return;
    }
    /* If the lock has changed hands since the record, the thread that it names may be innocent. */
    bool is_stale = locks_released_us(finisher->locks, &wait->lock) > wait->time_us;
    struct profile_stuck stuck = {.thread = thread,
                                  .lock = locks_find(finisher->locks, profile, &wait->lock),
                                  .holder_tid = is_stale ? 0 : wait->holder_tid,
                                  .waited_ns = (end_us - wait->since_us) * UNITS_NS_PER_US,
                                  .sample = PROFILE_NONE};
    stuck.holder = find_holder(finisher, stuck.holder_tid, process);
    /* The rest of the recording will hold that time. */
    const struct profile_filter *filter = &builder->options->filter;
    bool goes_on =
        profile->processes.items[process].goes_on || (filter->until_byte > 0 && !filter->ends_file);
    if (!goes_on &&
        (!profile->event_type.is_lock || builder_admit_weight(builder, stuck.waited_ns))) {
        add_samples(finisher, wait, &stuck, end_us);
    }
    *ARRAY_APPEND(profile->stuck) = stuck;
}

void stuck_finish(struct locks *locks, struct builder *builder, struct presences *presences) {
    struct finisher finisher = {.locks = locks, .builder = builder, .presences = presences};
    for (uint32_t thread = 0; thread < locks->threads.count; thread++) {
        if (locks->threads.items[thread].is_open) {
            finish_wait(&finisher, thread, &locks->threads.items[thread]);
        }
    }
    map_free(&finisher.threads);
}
