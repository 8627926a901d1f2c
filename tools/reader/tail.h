/* Follows the ends of growing recordings, and keeps only what the last few seconds need.
 *
 * An epoch stands alone and lasts two minutes at most, so reading can begin shortly before the end
 * of a file of any age. That is also how memory is bounded: a tail that has grown is thrown away,
 * and a new one begins near the end. Times are in ns since 1970. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_TAIL_H
#define XAGENT_TOOLS_READER_TAIL_H

#include "tools/reader/heap.h"
#include "tools/reader/locks.h"
#include "tools/reader/presences.h"
#include "tools/reader/recording.h"

struct tail_epoch {
    uint64_t image;
    uint64_t number;
    uint64_t next_sequence;
    uint64_t seen_ns;
    struct map ids;
};

struct tail {
    struct load_options options;
    struct profile profile; /* its timeline has the last span; it is never named */
    struct builder builder;
    uint64_t span_ns;
    uint64_t latest_ns;      /* of any record */
    uint32_t latest_process; /* whose record that is */
    bool is_damaged;
    struct presences presences;
    struct heap heap;
    struct locks locks;
    ARRAY(struct profile_sample) peak; /* the blocks of the largest heap that a chunk ended with */
    uint64_t peak_bytes;
    uint64_t heap_bytes;

    struct recording survey; /* only its events and its path */
    ARRAY(struct tail_epoch) epochs;
    struct map epoch_indexes;
    uint64_t chunks_read;
    size_t first_size;
};

/* The tail may not move afterwards. */
void tail_start(struct tail *tail, const struct load_options *options, uint64_t span_ns);

/* Learns the events from a file's first process, and settles the profile's event if it can. */
void tail_survey(struct tail *tail, int descriptor, uint64_t size);

/* Says why if the files have events, but not the one that was asked for. */
bool tail_check_event(struct tail *tail, const char *path);

/* Reads what a file has gained. `place` starts as {0}, and belongs to that file and this tail. */
void tail_read(struct tail *tail, struct chunk_reader *place, int descriptor, uint64_t size);

/* Forgets what is older than the span. False if it is time for a new tail. */
bool tail_trim(struct tail *tail);

/* The present, on the clock of the process that wrote last. */
uint64_t tail_now_ns(const struct tail *tail);

void tail_free(struct tail *tail);

#endif
