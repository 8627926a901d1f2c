/* Records in, lz4 frames out. The one entry header of writer/; docs/format.md is the format.
 * A writer is for one thread at a time, and works in memory that the caller supplies.
 * All is signal-safe except writer_claim_file. */
#ifndef XAGENT_WRITER_WRITER_H
#define XAGENT_WRITER_WRITER_H

#include <stddef.h>
#include <sys/types.h>

#include "writer/format.h"

/* A frame in one word: bit 63 marks an exact address, bits 48 to 62 are the module's id, and the
 * rest is the address. Kernel addresses lose their leading ones, which the writer puts back. */
#define WRITER_FRAME_EXACT (UINT64_C(1) << 63)
#define WRITER_FRAME_ADDRESS_MASK ((UINT64_C(1) << WRITER_FRAME_MODULE_SHIFT) - 1)

enum {
    WRITER_FRAME_MODULE_SHIFT = 48,
    WRITER_MAX_DEPTH = 2304,
    WRITER_MAX_STRING_SIZE = 4096, /* longer ones are cut */
    WRITER_MAX_IMAGE_SIZE = 32768, /* a larger one is left out */
    WRITER_MAX_LABELS_SIZE = 1024,
};

static inline uint32_t writer_frame_module(uint64_t frame) {
    return (uint32_t)((frame & ~WRITER_FRAME_EXACT) >> WRITER_FRAME_MODULE_SHIFT);
}

static inline uint64_t writer_frame(uint32_t module, uint64_t address, bool exact) {
    return (exact ? WRITER_FRAME_EXACT : 0) | (uint64_t)module << WRITER_FRAME_MODULE_SHIFT |
           (address & WRITER_FRAME_ADDRESS_MASK);
}

struct writer_process {
    uint64_t image;
    uint32_t pid;
    uint32_t parent_pid;
    const char *name;
    uint32_t machine;
    uint64_t real_time_ns;
    uint64_t monotonic_ns;
    const char *event;
    enum format_unit unit;
    uint32_t requested_hz;
    enum format_clock clock;
    enum format_unwind unwind;
    uint32_t flags;
    uint32_t precise_ip;
    const char *host_name;
    const char *boot_id;
    const char *working_directory;
    uint64_t run;
};

struct writer_module {
    uint32_t flags;
    uintptr_t bias;
    uintptr_t start;
    uintptr_t end;
    const char *path;
    const uint8_t *build_id;
    size_t build_id_size;
    uint64_t file_size;
    uint64_t modified_ns;
    const uint8_t *image;
    size_t image_size;
};

struct writer_thread {
    uint64_t serial;
    uint32_t tid;
    char name[16];
    enum format_clock clock;
    uint64_t period;
};

struct writer_sample {
    uint64_t time_us;
    uint64_t weight;
    enum format_state state;
    enum format_stop stop;
    const uint64_t *frames; /* innermost first */
    size_t depth;
    const char *labels; /* key, NUL, value, NUL, and so on */
    size_t labels_size;
};

struct writer_counters {
    uint64_t cpu_ns;
    uint64_t handler_ns;
    uint64_t lost_samples;
    uint64_t throttles;
};

/* Where a writer learns what each epoch must repeat, and where its frames go. */
struct writer_source {
    const struct writer_process *process;
    uint32_t (*next_epoch)(void);
    const struct writer_module *(*module)(uint32_t id);
    /* NULL past the last note. */
    const char *(*note)(size_t index, enum format_severity *severity);
    void (*emit)(const void *frame, size_t size);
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
void writer_put_end(struct writer *writer, enum format_end reason, uint64_t time_us);

/* Makes sure that the next flush has something to emit: at least the process and its notes. */
void writer_put_process(struct writer *writer);

/* Emits what has been put since the last frame, if anything. */
void writer_flush(struct writer *writer);

/* Flushes; what follows will not refer to anything before it. */
void writer_end_epoch(struct writer *writer);

/* Creates a recording at `path`, for appending, and locks it as being written. A file that is
 * there is renamed to PATH.old. If another run is still writing it, or it cannot be moved aside,
 * `path` (of PATH_MAX bytes) is changed to one that holds `pid`. Symbolic links are never
 * followed. Returns a descriptor or -errno; -ENXIO means a pipe, socket or device. */
int writer_claim_file(char *path, mode_t mode, pid_t pid);

#endif
