/* Makes the samples of `lock` or `lock-holder` from those of the lock event, and keeps what is
 * needed to tell which waits never ended. For reader/ only. Not signal-safe.
 *
 * The weights of the waiters and of the holders estimate the same total. A sample's innermost
 * frame is the return address in the caller of the lock or unlock function. The MODULE record of
 * a lock's module comes before the sample.
 *
 * A holder's sample whose count and length are 0 covers the time from an unlock until the lock
 * was taken again. It has only its innermost frame if the holder's stack was no longer at hand,
 * and no frame if the agent did not see the holder. In both cases it stands under the thread
 * that took the lock next, or under serial 0. */
#ifndef XAGENT_TOOLS_READER_LOCKS_H
#define XAGENT_TOOLS_READER_LOCKS_H

#include "tools/reader/chunk_state.h"

/* A thread's latest STUCK record. Times are in µs after the start of its process. */
struct long_wait {
    bool is_open;
    uint64_t time_us;
    uint64_t since_us;
    uint64_t holder_tid;
    struct profile_lock lock;
    uint32_t stack;
    uint32_t labels;
    uint32_t event;
};

/* Starts as {0}. It spans all inputs, as a wait may end in a later piece. */
struct locks {
    struct map indexes;              /* by module or process, and address */
    ARRAY(struct long_wait) threads; /* by the profile's index */
    ARRAY(uint64_t) alive_us;        /* by process: its latest record */
    struct map release_indexes;      /* by process and module, and address */
    ARRAY(uint64_t) releases_us;     /* the end of a lock's latest hold that was sampled */
};

/* One wait or hold. */
struct lock_span {
    enum format_lock_role role;
    struct profile_sample sample; /* its stack, thread, labels, lock and weight */
    uint64_t end_ns;
    uint64_t length_ns;
    double times; /* how many it stands for */
};

bool locks_is_their_event(const struct chunk_state *state);

/* Returns false if its weight is too much. */
bool locks_take_sample(struct chunk_state *state, uint32_t stack, uint64_t weight, uint32_t module,
                       const uint64_t *details);

/* Adds the part of a span that lies in the time range, if the profile shows its role. Returns the
 * sample, or PROFILE_NONE. */
uint32_t locks_add_span(struct builder *builder, const struct lock_span *span);

/* Gives the lock's index in the profile, and adds it if it is new. */
uint32_t locks_find(struct locks *locks, struct profile *profile, const struct profile_lock *lock);

/* When a holder last let go of it, as far as samples tell; 0 if none did. */
uint64_t locks_released_us(const struct locks *locks, const struct profile_lock *lock);

void locks_note_alive(struct chunk_state *state, uint64_t time_us);
void locks_free(struct locks *locks);

#endif
