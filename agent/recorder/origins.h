/* Keeps the stack, the labels and the thread of a sample for as long as the journal needs them.
 * Stack ids in the file die with their epoch, but a block may live for days. Equal origins are
 * stored once. The caller holds the journal's lock. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_ORIGINS_H
#define XAGENT_AGENT_RECORDER_ORIGINS_H

#include "agent/recorder/buffer.h"

struct origin {
    struct origin *next; /* in its bucket, or in a list of free ones */
    uint64_t hash;
    uint32_t references;
    uint8_t size_class;
    struct writer_thread thread;
    _Alignas(uint64_t) char entry[]; /* a buffer_entry, of which the stack and the labels count */
};

static inline const struct buffer_entry *origin_stack(const struct origin *origin) {
    return (const struct buffer_entry *)origin->entry;
}

/* Returns a new reference, or NULL if there is no memory. */
struct origin *origins_intern(const struct writer_thread *thread, const struct buffer_entry *stack);
void origins_release(struct origin *origin);

/* In a forked child. */
void origins_forget_all(void);

#endif
