/* Reads one recording, in two passes. For reader/ only. Not signal-safe.
 *
 * Nothing in a chunk says that it is the last of its epoch, or that its process is the first, so a
 * quick survey finds that out. The second pass can then free each epoch's ids as soon as they are
 * no longer needed. Both passes go on from where they stopped when the input has grown. */
#ifndef XAGENT_TOOLS_READER_RECORDING_H
#define XAGENT_TOOLS_READER_RECORDING_H

#include "tools/profile/builder.h"
#include "tools/profile/event_list.h"
#include "tools/reader/chunks.h"
#include "tools/reader/import.h"
#include "tools/reader/input.h"

struct recording_epoch {
    uint64_t chunk_count;
    uint64_t chunks_left; /* surveyed, but not read */
    uint64_t next_sequence;
    struct map ids;
};

struct recording_image {
    uint64_t image;
    uint64_t first_epoch;
};

/* Starts as {0}, with `input` opened. */
struct recording {
    struct input input;
    struct presences *presences; /* the reader's; needed by recording_read */
    struct heap *heap;           /* the same */
    struct locks *locks;         /* the same */
    struct string_list events; /* its first process's first; empty if no PROCESS record is intact */
    uint64_t start_real_ns;    /* the earliest; 0 if unknown */
    ARRAY(struct recording_image) images; /* in the order of their first chunks */
    struct map image_indexes;
    struct import_survey imported; /* of an imported file, which has only this and `events` */

    struct chunk_reader surveyed;
    struct chunk_reader read;
    ARRAY(struct recording_epoch) epochs;
    struct map epoch_indexes;
    bool is_replayed;
    uint64_t damage_seen; /* of read.damaged_bytes */
    uint64_t lost_chunks;
    uint64_t stray_samples;    /* whose event is unknown */
    struct map ended;          /* by process: whether its latest chunk had an END record */
    ARRAY(uint32_t) processes; /* the keys of `ended` */
};

/* Both say why if they fail. Damage is a warning, as long as one chunk is intact. It is judged in
 * the last calls, which have `may_grow` false. */
bool recording_survey(struct recording *recording, struct builder *builder, bool may_grow);
bool recording_read(struct recording *recording, struct builder *builder, bool may_grow);

/* Reads a finished recording once more, for the heap alone. */
bool recording_replay(struct recording *recording, struct builder *builder);

/* Adds a recorded event to a list, with those that it can be shown as. */
void recording_list_event(struct string_list *events, struct builder *builder,
                          const char *recorded);

/* Also closes the input. */
void recording_free(struct recording *recording);

#endif
