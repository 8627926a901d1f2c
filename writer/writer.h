/* Records in, lz4 frames out. The one entry header of writer/; docs/format.md is the format.
 * A writer is for one thread at a time, and works in memory that the caller supplies.
 * Signal-safe.
 *
 * A fork, a full stack table, a rotation and a time limit each start a new epoch. An epoch
 * repeats the process, its notes and the modules that it uses, so damage costs at most one
 * epoch. Each frame is one write to a descriptor in append mode, so threads and processes never
 * interleave inside a frame. */
#ifndef XAGENT_WRITER_WRITER_H
#define XAGENT_WRITER_WRITER_H

#include <stddef.h>

#include "writer/contents.h"

/* Where a writer learns what each epoch must repeat, and where its frames go. */
struct writer_source {
    const struct writer_process *process;
    uint32_t (*next_epoch)(void);
    const struct writer_module *(*module)(uint32_t id);
    /* NULL past the last note. */
    const char *(*note)(size_t index, enum format_severity *severity);
    void (*emit)(const void *frame, size_t size);
    /* The interpreter whose frames samples may hold, or NULL. Both calls may be left out. */
    struct writer_runtime *(*runtime)(void);
    const struct writer_script_code *(*script_code)(uint32_t id);
};

struct writer;

/* A writer starts a new epoch when it has interned `max_stacks` stacks, a power of two of at
 * least 4,096. Its memory must be zeroed, and is touched only as it is needed. */
size_t writer_memory_size(uint32_t max_stacks);
struct writer *writer_create(void *memory, uint32_t max_stacks, const struct writer_source *source);

/* Samples and counters belong to the thread that was put last. Any of these may emit a frame. */
void writer_put_thread(struct writer *writer, const struct writer_thread *thread);
void writer_put_sample(struct writer *writer, const struct writer_sample *sample);
void writer_put_counters(struct writer *writer, const struct writer_counters *counters);
void writer_put_presence(struct writer *writer, const struct writer_presence *presence);
/* Its details are the record's numbers. */
void writer_put_stuck(struct writer *writer, const struct writer_sample *wait);
void writer_put_end(struct writer *writer, enum format_end reason, uint64_t time_us);

/* Samples put their own modules. This is for one that has gained its exports since. */
void writer_put_module(struct writer *writer, uint32_t id);

/* A record of the whole process that holds only numbers, 16 at most. */
void writer_put_numbers(struct writer *writer, enum format_record kind, const uint64_t *numbers,
                        size_t count);

/* Makes sure that the next flush has something to emit: at least the process and its notes. */
void writer_put_process(struct writer *writer);

/* Emits what has been put since the last frame, if anything. */
void writer_flush(struct writer *writer);

/* Flushes; what follows will not refer to anything before it. */
void writer_end_epoch(struct writer *writer);

#endif
