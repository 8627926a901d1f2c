/* The layout of each sized record. The caller has made room in the chunk. Signal-safe. */
#ifndef XAGENT_WRITER_RECORDS_H
#define XAGENT_WRITER_RECORDS_H

#include "writer/chunk.h"
#include "writer/contents.h"

void records_put_process(struct chunk *chunk, const struct writer_process *process);
void records_put_event(struct chunk *chunk, uint32_t id, const struct writer_event *event);
void records_put_module(struct chunk *chunk, uint32_t id, const struct writer_module *module);
/* Puts the part that starts at `offset`, and returns where the next one starts. */
size_t records_put_exports(struct chunk *chunk, uint32_t id, const struct writer_exports *exports,
                           size_t offset);
void records_put_script_code(struct chunk *chunk, uint32_t id,
                             const struct writer_script_code *code);
void records_put_runtime(struct chunk *chunk, const struct writer_runtime *runtime,
                         uint64_t torn_samples);
void records_put_thread(struct chunk *chunk, const struct writer_thread *thread, uint64_t time_us);
void records_put_note(struct chunk *chunk, enum format_severity severity, const char *text);
void records_put_label_set(struct chunk *chunk, uint32_t id, const char *labels, size_t size);
void records_put_presence(struct chunk *chunk, const struct writer_presence *presence);
void records_put_stuck(struct chunk *chunk, const struct writer_sample *wait);

/* One frame of a stack, inside a record. */
void records_put_frame(struct chunk *chunk, uint64_t frame);

/* For the records that hold only numbers. */
void records_put_numbers(struct chunk *chunk, enum format_record kind, const uint64_t *numbers,
                         size_t count);

#endif
