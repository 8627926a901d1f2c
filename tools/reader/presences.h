/* Keeps each thread's latest PRESENCE record. Once all is read, the threads of a process that did
 * not end get their wall time up to the last moment at which it is known to have lived.
 * For reader/ only. Not signal-safe.
 *
 * Wall time goes on while a thread writes nothing, so each thread that is not gone gets one more
 * sample. It runs from the record's `since` to that last moment, or to its `limit` if that is
 * earlier. The last moment is the latest of the image's PRESENCE times and its KILLED record, or
 * the present if the process still has the file open. A sleeping thread's sample is off the CPU
 * at the record's stack, and counts as one more wait. That of a thread that is awake is
 * unsampled, and is added only if it is over 100 ms.
 *
 * A KILLED record concerns the image of its run and pid that began last before its time, which
 * may be in another file. A run of 0 means that of the last image with that pid so far. Of two
 * records for one image, the earlier holds. A parent writes one only if it records wall time,
 * when a call of the wait family tells it of such a child. */
#ifndef XAGENT_TOOLS_READER_PRESENCES_H
#define XAGENT_TOOLS_READER_PRESENCES_H

#include "tools/reader/input.h"
#include "tools/reader/samples.h"

/* Starts as {0}. It spans all inputs, as a sleep may begin in an earlier piece. */
struct presences {
    ARRAY(struct presence) threads; /* by the profile's index */
    ARRAY(struct life) processes;   /* the same */
    ARRAY(struct death) deaths;
};

/* The two records. They return false if one breaks the format. */
bool presences_read(struct chunk_state *state, struct cursor *body);
bool presences_read_killed(struct chunk_state *state, struct cursor *body);

/* Says that the end of this process matters, though it has no PRESENCE record. */
void presences_watch(struct presences *presences, uint32_t process);

/* For a process that has not ended in this input: it may still be running. */
void presences_look_for_process(struct presences *presences, const struct profile *profile,
                                uint32_t process, const struct input *input);

/* The last moment at which a process that did not end is known to have lived; 0 if none is. */
uint64_t presences_last_us(struct presences *presences, uint32_t process);

/* False unless the thread was asleep at its last write. Else sets the sample's stack and labels. */
bool presences_find_sleep(const struct presences *presences, struct profile_sample *sample,
                          uint64_t *since_us);

void presences_extend(struct presences *presences, struct builder *builder);
void presences_free(struct presences *presences);

#endif
