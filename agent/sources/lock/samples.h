/* Puts the samples of waiters and holders into a thread's buffer. The caller holds the track's
 * lock and has all signals blocked, unless a declaration says otherwise. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_LOCK_SAMPLES_H
#define XAGENT_AGENT_SOURCES_LOCK_SAMPLES_H

#include "agent/sources/lock/contention.h"
#include "agent/sources/source.h"

enum { SAMPLED_HOLD_COUNT = 4, SAMPLED_HOLD_SIZE = 2048 };

struct lock_sample {
    enum format_lock_role role;
    enum format_lock_kind kind;
    const void *lock;
    int64_t time_ns;
    uint64_t length_ns; /* 0 if it only adds to the weight of another */
    uint64_t weight;
    uint32_t earlier_holds; /* whose waiting is part of the length */
    void *released_by;      /* for a hold: the return address of its unlock */
};

/* Waiters go on waiting after an unlock, until one of them has woken. Only that one knows for how
 * long, so the holder keeps its sample for the waiter to add to. */
struct sampled_hold {
    const void *_Atomic lock; /* NULL once the thread has ended */
    _Atomic uint64_t added_ns;
    atomic_bool is_reserved; /* what is added belongs to a sample that is yet to be taken */
    uint64_t added_before_ns;
    struct lock_sample sample;
    _Alignas(uint64_t) char entry[SAMPLED_HOLD_SIZE]; /* a deeper stack loses its root */
};

struct lock_sampler {
    struct sampler base;
    /* Only the thread itself uses these. */
    struct contention *waits_in; /* NULL unless a wait is under way */
    int64_t wait_start_ns;
    int64_t last_flush_ns;
    unsigned next_hold;
    struct sampled_hold holds[SAMPLED_HOLD_COUNT];
};

/* The id of the event, once contention_is_watched is set. */
extern unsigned lock_event_id __attribute__((visibility("hidden")));

/* `context` is in a hook of the calling thread. */
void lock_samples_take(struct stream *stream, const ucontext_t *context,
                       const struct lock_sample *sample);
void lock_samples_take_stuck(struct stream *stream, const ucontext_t *context,
                             const struct lock_sample *wait, uint32_t owner_tid);

/* For a holder whose stack is not known. `caller`, which called its unlock, may be NULL too. */
void lock_samples_take_unwalked(struct stream *stream, void *caller,
                                const struct lock_sample *sample);

/* Before the unlock, and without the track's lock: where the sample of this hold will be kept. */
struct sampled_hold *lock_samples_reserve_hold(struct lock_sampler *sampler, const void *lock);
void lock_samples_take_hold(struct stream *stream, const ucontext_t *context,
                            const struct lock_sample *sample, struct sampled_hold *hold);

/* By any thread, without a lock. Returns false if the hold's sample is no longer kept. */
bool lock_samples_add_to_hold(struct sampled_hold *hold, const void *lock, uint64_t weight);

/* Records what has been added to the thread's holds. */
void lock_samples_collect(struct lock_sampler *sampler, int64_t now_ns, bool is_last);

/* Without the track's lock: forgets a wait that was left by a long jump or a cancellation. */
void lock_samples_drop_wait(struct lock_sampler *sampler);

#endif
