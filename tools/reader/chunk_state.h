/* What the records of one chunk have said so far. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_CHUNK_STATE_H
#define XAGENT_TOOLS_READER_CHUNK_STATE_H

#include "tools/profile/builder.h"

/* Whose the samples after a THREAD record are. */
enum sample_owner { OWNER_THIS_EVENT, OWNER_OTHER_EVENT, OWNER_UNKNOWN };

struct chunk_state {
    struct builder *builder;
    struct presences *presences;
    struct heap *heap;
    struct locks *locks;
    struct map *epoch_ids; /* the epoch's stack and label set ids, to the profile's */
    uint32_t process;      /* PROFILE_NONE in a chunk that belongs to no process */
    unsigned version;
    uint64_t next_stack_id;
    bool skips_samples; /* it is read only for what it defines */
    bool is_past_range; /* for that reason, and it comes after the chunks that count */
    bool is_replay;     /* it was read before, and now only the heap takes its records */

    uint32_t thread; /* PROFILE_NONE before the first THREAD record */
    uint32_t event;  /* in the profile's event_totals; MAP_ABSENT if its record is lost */
    enum sample_owner owner;
    uint64_t period;
    uint32_t labels;
    uint64_t time_us;
    uint64_t first_sample_us; /* of any event; a sleep counts from its start */
    uint64_t last_sample_us;
    bool has_samples;
    bool ended;
    uint64_t stray_samples; /* left out for OWNER_UNKNOWN */
};

static inline uint64_t chunk_time_ns(const struct chunk_state *state, uint64_t time_us) {
    return profile_time_ns(state->builder->profile, state->process, time_us);
}

enum { EPOCH_STACK_ID, EPOCH_LABEL_SET_ID };

#endif
