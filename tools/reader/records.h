/* Decodes the records of one chunk into a profile. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_RECORDS_H
#define XAGENT_TOOLS_READER_RECORDS_H

#include "tools/profile/builder.h"
#include "tools/reader/chunks.h"

struct chunk_state {
    struct builder *builder;
    struct map *epoch_ids; /* the epoch's stack and label set ids, to the profile's */
    uint32_t process;      /* PROFILE_NONE in a chunk that belongs to no process */
    uint64_t next_stack_id;
    bool skips_samples; /* it is read only for what it defines */

    uint32_t thread; /* PROFILE_NONE before the first THREAD record */
    uint32_t labels;
    uint64_t time_us;
    bool ended;
};

enum { EPOCH_STACK_ID, EPOCH_LABEL_SET_ID };

/* Returns false at a record that breaks the format. Those before it have been added. */
bool records_read(struct chunk_state *state, struct cursor *records);

/* Reads the sample whose kind byte was just taken. */
bool records_read_sample(struct chunk_state *state, uint8_t kind, struct cursor *records);

struct process_record {
    struct profile_process process;
    const char *event;
    enum format_unit unit;
};

/* Decodes a PROCESS record without adding it. */
bool records_parse_process(struct builder *builder, struct cursor *body,
                           struct process_record *record);

#endif
