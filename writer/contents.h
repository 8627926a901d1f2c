/* What a writer is given to write. Types and pure functions only: signal-safe. */
#ifndef XAGENT_WRITER_CONTENTS_H
#define XAGENT_WRITER_CONTENTS_H

#include <stddef.h>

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
    WRITER_MAX_SCRIPT_CODES = 1 << 17, /* ids in one process image */
};

static inline uint32_t writer_frame_module(uint64_t frame) {
    return (uint32_t)((frame & ~WRITER_FRAME_EXACT) >> WRITER_FRAME_MODULE_SHIFT);
}

static inline uint64_t writer_frame(uint32_t module, uint64_t address, bool exact) {
    return (exact ? WRITER_FRAME_EXACT : 0) | (uint64_t)module << WRITER_FRAME_MODULE_SHIFT |
           (address & WRITER_FRAME_ADDRESS_MASK);
}

static inline uint64_t writer_script_frame(uint32_t code, uint32_t position) {
    return writer_frame(FORMAT_MODULE_SCRIPT,
                        (uint64_t)code << FORMAT_SCRIPT_POSITION_BITS | position, true);
}

static inline uint32_t writer_script_frame_code(uint64_t frame) {
    return (uint32_t)((frame & WRITER_FRAME_ADDRESS_MASK) >> FORMAT_SCRIPT_POSITION_BITS);
}

struct writer_event {
    const char *name;
    enum format_unit unit;
    uint32_t requested_hz;
    enum format_clock clock;
    enum format_unwind unwind;
    uint32_t flags;
    uint32_t precise_ip;
    bool has_details; /* its samples have, whatever its unit and flags */
};

struct writer_process {
    uint64_t image;
    uint32_t pid;
    uint32_t parent_pid;
    const char *name;
    uint32_t machine;
    uint64_t real_time_ns;
    uint64_t monotonic_ns;
    struct writer_event events[FORMAT_MAX_EVENTS]; /* by id */
    uint32_t event_count;                          /* at least 1 */
    uint32_t revision; /* raised after a change, to have the process stated again */
    const char *host_name;
    const char *boot_id;
    const char *working_directory;
    uint64_t run;
    const char *arguments; /* each ends in a NUL */
    size_t arguments_size; /* at most WRITER_MAX_STRING_SIZE */
    const char *labels;    /* of all its samples: key, NUL, value, NUL, and so on */
    size_t labels_size;
};

/* A module's dynamic symbol table, followed by its strings. */
struct writer_exports {
    size_t size;
    size_t symbols_size;
    uint8_t bytes[];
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
    const struct writer_exports *_Atomic exports; /* mostly NULL; it may be set later, once */
};

struct writer_script_code {
    enum format_language language;
    uint32_t first_line;
    const char *name;
    const char *file;
    enum format_line_table line_table_kind;
    uint32_t line_table_size; /* at most FORMAT_MAX_LINE_TABLE_SIZE */
    const uint8_t *line_table;
};

struct writer_runtime {
    enum format_language language;
    const char *version;
    uint32_t module;
    enum format_runtime_status status;
    _Atomic uint64_t torn_samples; /* a writer takes them away */
};

enum { WRITER_THREAD_NAME_SIZE = 64 + 1 };

struct writer_thread {
    uint64_t serial;
    uint32_t tid;
    char name[WRITER_THREAD_NAME_SIZE];
    enum format_clock clock;
    uint64_t period;
    uint32_t event; /* of the samples that follow; the clock and the period are for that event */
};

struct writer_sample {
    uint64_t time_us;
    uint64_t weight;
    enum format_state state;
    enum format_stop stop;
    const uint64_t *frames; /* innermost first */
    size_t depth;
    const char *labels; /* key, NUL, value, NUL, and so on; a last, odd string is the title */
    size_t labels_size;
    const uint64_t *details; /* their meaning belongs to the event */
    size_t detail_count;
    uint32_t detail_module; /* a module that they refer to, or 0 */
};

struct writer_presence {
    enum format_presence state;
    uint64_t time_us;
    uint64_t since_us;          /* the thread's samples cover its time up to here */
    uint64_t limit_us;          /* when sampling is to stop; 0 if never */
    struct writer_sample place; /* of a sleep: the stack and the labels */
};

struct writer_counters {
    uint64_t cpu_ns;
    uint64_t handler_ns;
    uint64_t lost_samples;
    uint64_t throttles;
};

#endif
