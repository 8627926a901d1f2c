/* Reads one recording, in two passes. For reader/ only. Not signal-safe.
 *
 * Nothing in a chunk says that it is the last of its epoch, so a quick survey finds that out first.
 * The second pass can then free each epoch's ids as soon as they are no longer needed. */
#ifndef XAGENT_TOOLS_READER_RECORDING_H
#define XAGENT_TOOLS_READER_RECORDING_H

#include "tools/profile/builder.h"
#include "tools/reader/input.h"

struct recording_epoch {
    uint64_t chunks_left;
    uint64_t next_sequence;
    struct map ids;
};

/* Starts as {0}. */
struct recording {
    const char *event;      /* of its first process; NULL if no PROCESS record is intact */
    uint64_t start_real_ns; /* the earliest; 0 if unknown */
    bool has_chosen_event;  /* some process measured the event that the options ask for */
    ARRAY(struct recording_epoch) epochs;
    struct map epoch_indexes;
};

/* Both say why if they fail. Damage is a warning, as long as one chunk is intact. */
bool recording_survey(struct recording *recording, struct builder *builder,
                      const struct input *input);
bool recording_read(struct recording *recording, struct builder *builder,
                    const struct input *input);

void recording_free(struct recording *recording);

#endif
