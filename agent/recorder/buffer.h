/* A thread's samples, raw, until they are written. Interning and compressing them in batches keeps
 * the usual pause short. The track's lock covers it. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_BUFFER_H
#define XAGENT_AGENT_RECORDER_BUFFER_H

#include "agent/recorder/command_line.h"
#include "agent/recorder/labels.h"
#include "writer/writer.h"

enum {
    BUFFER_MAX_USER_DEPTH = 2048,
    BUFFER_MAX_INNER_DEPTH = WRITER_MAX_DEPTH - BUFFER_MAX_USER_DEPTH,
    /* Most threads never touch more than the first mark. The rest is for when writers are busy. */
    BUFFER_DUE_SIZE = 24 << 10,
    BUFFER_URGENT_SIZE = 40 << 10,
    BUFFER_FULL_SIZE = 56 << 10,
};

struct buffer_entry {
    int64_t time_ns;
    uint64_t weight;
    uint16_t depth;
    uint16_t labels_size; /* they follow the frames, and may end with the title */
    uint8_t event;
    uint8_t state;
    uint8_t stop;
    uint8_t detail_count;   /* they follow the labels */
    uint16_t detail_module; /* a module that they refer to, or 0 */
    bool is_stuck;          /* no sample, but a STUCK record; the details are its numbers */
    uint64_t frames[];
};

enum {
    BUFFER_MAX_ENTRY_SIZE = sizeof(struct buffer_entry) +
                            (WRITER_MAX_DEPTH + FORMAT_MAX_DETAILS) * sizeof(uint64_t) +
                            LABELS_SIZE + COMMAND_LINE_TITLE_SIZE,
};

/* The last walk, which all samples of one signal share. */
struct buffer_walk {
    const void *context; /* NULL if there is none */
    int64_t time_ns;
    uint64_t leaf; /* its entry may have had that replaced */
    const uint64_t *frames;
    size_t depth;
    uint8_t stop;
};

struct buffer {
    struct buffer_walk walk;
    size_t size;
    _Atomic int64_t oldest_ns; /* 0 while it is empty */
    _Alignas(uint64_t) char entries[BUFFER_FULL_SIZE + BUFFER_MAX_ENTRY_SIZE];
    _Alignas(uint64_t) char remembered[BUFFER_MAX_ENTRY_SIZE]; /* where the thread fell asleep */
};

static inline void buffer_clear(struct buffer *buffer) {
    buffer->walk.context = NULL;
    buffer->size = 0;
    buffer->oldest_ns = 0;
}

static inline struct buffer_entry *buffer_entry_at(struct buffer *buffer, size_t offset) {
    return (struct buffer_entry *)(buffer->entries + offset);
}

/* The index in `frames` of the first detail. */
static inline size_t buffer_entry_details_start(const struct buffer_entry *entry) {
    return entry->depth + (entry->labels_size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

static inline uint64_t *buffer_entry_details(struct buffer_entry *entry) {
    return entry->frames + buffer_entry_details_start(entry);
}

static inline size_t buffer_entry_size(const struct buffer_entry *entry) {
    return sizeof *entry +
           (buffer_entry_details_start(entry) + entry->detail_count) * sizeof(uint64_t);
}

#endif
