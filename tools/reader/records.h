/* Decodes the records of one chunk into a profile. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_RECORDS_H
#define XAGENT_TOOLS_READER_RECORDS_H

#include "tools/reader/chunk_state.h"
#include "tools/reader/chunks.h"

/* Returns false at a record that breaks the format. Those before it have been added. */
bool records_read(struct chunk_state *state, struct cursor *records);

struct process_survey {
    uint64_t start_real_ns;
    const char *events[FORMAT_MAX_EVENTS]; /* by id; NULL where there is none */
};

/* Decodes the PROCESS and EVENT records that open an epoch, without adding them. False for a chunk
 * that does not start so. */
bool records_survey(struct builder *builder, const struct chunk *chunk,
                    struct process_survey *survey);

#endif
