/* Follows each process's sampled blocks from allocation to free, and makes the samples of alloc,
 * live or peak from them. Memory grows with the blocks that are live at once.
 *
 * A block's fate is known when it is freed, or when all is read. The moment of the peak is known
 * only then too, so that profile takes a second reading. For reader/ only. Not signal-safe.
 *
 * The records are read by these rules:
 * - A sample's innermost frame is the return address in the allocator's caller. It stands for
 *   weight / size blocks, or for one if the size is 0. The variance of its weight is weight *
 *   (weight - size). With the id 0 it counts only as an allocation.
 * - Restated blocks and remainders are not new allocations. A restated id that is already known
 *   is the same block. A FREE of an unknown id is ignored.
 * - A forked child starts with no blocks, and an exec ends those of its image.
 * - An image restates its live blocks at its first write to each later piece, after the records
 *   that were waiting, and also after it has lost records. The samples may span chunks, and
 *   LIVE_SET follows them. If all were read, any block up to its id that was not restated is no
 *   longer live: its FREE was in a part that is missing. Pieces must therefore be read in order
 *   (piece_order.h).
 * - MEMORY comes at intervals while the process is active, and once at its end. It is absent
 *   without /proc. */
#ifndef XAGENT_TOOLS_READER_HEAP_H
#define XAGENT_TOOLS_READER_HEAP_H

#include "tools/reader/chunk_state.h"
#include "tools/reader/cursor.h"
#include "tools/reader/curves.h"

/* Times are in ns after the profile's start; steps count the changes of one process's heap. */
struct heap_block {
    uint64_t id;
    uint64_t weight;
    uint64_t size;
    uint64_t allocated_ns;
    uint64_t born_ns; /* later than that for what is left of a mapping */
    uint64_t born_step;
    uint64_t known_step; /* at which it was last known to be live */
    uint32_t stack;
    uint32_t thread;
    uint32_t labels;
    uint32_t sample; /* in the alloc profile; else PROFILE_NONE */
    uint32_t entry;  /* in the profile's blocks; else PROFILE_NONE */
};

struct heap_process {
    ARRAY(struct heap_block) blocks;
    struct map places; /* by id */
    uint64_t bytes;
    uint64_t step;
    uint64_t last_ns;
    uint64_t damaged_step;   /* a free may be lost for blocks last known at or before it */
    uint64_t damages_seen;   /* of the heap's `damages` */
    uint64_t restating_step; /* before the restated blocks that are being read */
    uint64_t restated_count;
    uint64_t live_bytes; /* what the live profile has of it */
    uint64_t all_live_bytes;
    uint64_t most_bytes;
    uint64_t most_resident;
    uint64_t most_anonymous;
    bool has_records;
};

/* Starts as {0}. It spans all inputs, as a block may be freed in a later piece. */
struct heap {
    ARRAY(struct heap_process) processes; /* by the profile's index */
    struct curves live;
    struct curves resident;
    uint64_t *peak_steps; /* by process; set for the second reading */
    uint64_t damages;
    uint64_t doubtful_bytes; /* of the profile's own blocks */
    uint64_t first_ns;
    uint64_t last_ns;
    bool has_times;
};

static inline bool heap_is_followed(const struct builder *builder) {
    return builder->profile->event_type.is_heap && !builder->options->all_events;
}

static inline bool heap_keeps_timeline(const struct builder *builder) {
    return builder->options->keep_timeline && !builder->options->skips_heap_timeline;
}

static inline struct profile_sample heap_block_sample(const struct heap_block *block) {
    return (struct profile_sample){block->stack, block->thread, block->labels, .count = 1,
                                   .weight = block->weight};
}

/* Takes an `alloc` sample, which may be a restated block. */
void heap_add_sample(struct chunk_state *state, uint32_t stack, uint64_t weight,
                     const uint64_t *details);
bool heap_is_allocation(const uint64_t *details);

/* Takes a FREE, LIVE_SET or MEMORY record. Returns false if it breaks the format. */
bool heap_read_record(struct chunk_state *state, uint8_t kind, struct cursor *body);

/* Records were lost here: those of one process, or with PROFILE_NONE anyone's. */
void heap_note_damage(struct heap *heap, uint32_t process);

/* Ends a process's curves. An exec also frees its blocks, whereas an exit leaves them unfreed. */
void heap_end_process(struct heap *heap, struct builder *builder, uint32_t process,
                      uint64_t time_ns);

/* Takes a process's unfreed blocks out of the live profile's shares, from this time on. */
void heap_end_shares(const struct heap_process *own, struct builder *builder, uint64_t time_ns);

/* Adds the blocks that were never freed, and forgets them. */
void heap_settle_blocks(struct heap *heap, struct builder *builder);

void heap_free(struct heap *heap);

#endif
