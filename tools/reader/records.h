/* Decodes the records of one chunk into a profile. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_RECORDS_H
#define XAGENT_TOOLS_READER_RECORDS_H

#include "tools/profile/builder.h"
#include "tools/reader/chunks.h"

/* Whose the samples after a THREAD record are. */
enum sample_owner { OWNER_THIS_EVENT, OWNER_OTHER_EVENT, OWNER_UNKNOWN };

struct chunk_state {
    struct builder *builder;
    struct map *epoch_ids; /* the epoch's stack and label set ids, to the profile's */
    uint32_t process;      /* PROFILE_NONE in a chunk that belongs to no process */
    unsigned version;
    uint64_t next_stack_id;
    bool skips_samples; /* it is read only for what it defines */

    uint32_t thread; /* PROFILE_NONE before the first THREAD record */
    uint32_t event;  /* in the profile's event_totals; MAP_ABSENT if its record is lost */
    enum sample_owner owner;
    uint64_t period;
    uint32_t labels;
    uint64_t time_us;
    bool ended;
    uint64_t stray_samples; /* left out for OWNER_UNKNOWN */
};

enum { EPOCH_STACK_ID, EPOCH_LABEL_SET_ID };

/* Returns false at a record that breaks the format. Those before it have been added. */
bool records_read(struct chunk_state *state, struct cursor *records);

/* Reads the sample whose kind byte was just taken. */
bool records_read_sample(struct chunk_state *state, uint8_t kind, struct cursor *records);

struct process_survey {
    uint64_t start_real_ns;
    const char *events[FORMAT_MAX_EVENTS]; /* by id; NULL where there is none */
};

/* Decodes the PROCESS and EVENT records that open an epoch, without adding them. False for a chunk
 * that does not start so. */
bool records_survey(struct builder *builder, const struct chunk *chunk,
                    struct process_survey *survey);

#endif
