/* The numbers of the recording format, shared by the writer and the reader.
 * docs/format.md is the specification. Constants and pure functions only: signal-safe.
 *
 * A new version is needed only where an older reader would misread a chunk. For example, a
 * reader of version 1 would skip the EVENT record and add page faults to nanoseconds, so an
 * image with several events says 2, and that reader refuses it. In a chunk of version 1, EVENT
 * and the event of THREAD have no meaning. PRESENCE, KILLED, CHILDREN and COMMAND may appear in
 * either version, as a reader that skips them reads all else rightly. An image says 2 from its
 * first RUNTIME record on.
 *
 * Pids and tids repeat, which is why processes have an image id and threads a serial. A
 * recording holds command lines, but no stack contents and no environment. */
#ifndef XAGENT_WRITER_FORMAT_H
#define XAGENT_WRITER_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

#define FORMAT_FRAME_MAGIC "\x04\x22\x4d\x18" /* lz4's */
#define FORMAT_MAGIC "XAG"

enum {
    FORMAT_FIRST_VERSION = 1, /* what a chunk says unless it needs more */
    FORMAT_VERSION = 2,       /* the newest; that of an image with several events */
    FORMAT_MAGIC_SIZE = 3,
    FORMAT_MAX_CHUNK_SIZE = 4 << 20, /* after decompression */
    FORMAT_MAX_STRING_SIZE = 1 << 16,
    FORMAT_MAX_EXPORTS_SIZE = 8 << 20, /* of one module */
    FORMAT_MAX_STACK_DEPTH = 1 << 14,
    FORMAT_MAX_STACKS = 1 << 24,  /* ids in one epoch */
    FORMAT_MAX_MODULES = 1 << 15, /* ids in one process image */
    FORMAT_MAX_LABELS = 16,       /* pairs in one label set */
    FORMAT_MAX_EVENTS = 16,       /* ids in one process image */
};

enum format_record {
    FORMAT_RECORD_PROCESS = 1,
    FORMAT_RECORD_MODULE = 2,
    FORMAT_RECORD_THREAD = 3,
    FORMAT_RECORD_COUNTERS = 4,
    FORMAT_RECORD_NOTE = 5,
    FORMAT_RECORD_END = 6,
    FORMAT_RECORD_LABEL_SET = 7,
    FORMAT_RECORD_LABELS = 8,
    FORMAT_RECORD_EVENT = 9,
    FORMAT_RECORD_PRESENCE = 10,
    FORMAT_RECORD_KILLED = 11,
    FORMAT_RECORD_CHILDREN = 12,
    FORMAT_RECORD_COMMAND = 13,
    FORMAT_RECORD_EXPORTS = 17,
    FORMAT_RECORD_FREE = 20,
    FORMAT_RECORD_LIVE_SET = 21,
    FORMAT_RECORD_MEMORY = 22,
    FORMAT_RECORD_STUCK = 23,
    FORMAT_RECORD_THROTTLING = 24,
    FORMAT_RECORD_SCRIPT_CODE = 30,
    FORMAT_RECORD_RUNTIME = 31,
    FORMAT_RECORD_FIRST_PACKED = 0x40, /* up to 0x5f: written by `xagent pack` */
    FORMAT_RECORD_SAMPLE = 0x80,       /* the low bits hold FORMAT_SAMPLE_* */
};

enum {
    FORMAT_SAMPLE_STATE_MASK = 0x07,
    FORMAT_SAMPLE_HAS_FRAMES = 0x08,
    FORMAT_SAMPLE_HAS_WEIGHT = 0x10,
    FORMAT_SAMPLE_HAS_DETAILS = 0x20, /* from version 2 */
    FORMAT_MAX_DETAILS = 16,
};

enum format_state {
    FORMAT_STATE_USER = 0,
    FORMAT_STATE_KERNEL = 1,
    FORMAT_STATE_OFF_CPU = 2,
    FORMAT_STATE_UNSAMPLED = 3, /* time that was really used but that no sample saw */
    FORMAT_STATE_READY = 4,     /* runnable, but without a CPU; from version 2 */
};

/* Why a walk ended. Each reason is also the id of a root of the stack tree. */
enum format_stop {
    FORMAT_STOP_COMPLETE = 0,
    FORMAT_STOP_TOO_DEEP = 1,
    FORMAT_STOP_NO_TABLE = 2,
    FORMAT_STOP_BAD_MEMORY = 3,
    FORMAT_STOP_BAD_FRAME = 4,
    FORMAT_STOP_UNSUPPORTED = 5,
    FORMAT_STOP_BRANCH_DEPTH = 6,
    FORMAT_STOP_DAMAGED = 15, /* never written: a reader's mark for callers lost with a chunk */
    FORMAT_FIRST_STACK = 16,
};

enum format_module_id {
    FORMAT_MODULE_NONE = 0, /* generated or unknown code; the offset is the address */
    FORMAT_MODULE_KERNEL = 1,
    FORMAT_FIRST_MODULE = 2,
    FORMAT_MODULE_SCRIPT = FORMAT_MAX_MODULES - 1, /* from version 2; has no MODULE record */
};

/* The address of a script frame is its code's id, shifted, and a byte offset in the bytecode. */
enum {
    FORMAT_SCRIPT_POSITION_BITS = 24,
    FORMAT_SCRIPT_POSITION_UNKNOWN = (1 << FORMAT_SCRIPT_POSITION_BITS) - 1,
    FORMAT_FIRST_SCRIPT_CODE = 1, /* with the id 0, the position is one of the marks */
    FORMAT_SCRIPT_MARK_GC = 1,
    FORMAT_SCRIPT_MARK_GIL = 2,
    FORMAT_MAX_LINE_TABLE_SIZE = 32 << 10,
};

enum format_language { FORMAT_LANGUAGE_PYTHON = 1 };

enum format_line_table {
    FORMAT_LINE_TABLE_NONE = 0,
    FORMAT_LINE_TABLE_PYTHON_3_9 = 1,
    FORMAT_LINE_TABLE_PYTHON_3_10 = 2,
    FORMAT_LINE_TABLE_PYTHON_3_11 = 3, /* and later */
};

enum format_runtime_status { FORMAT_RUNTIME_IS_READ = 1, FORMAT_RUNTIME_UNKNOWN_VERSION = 2 };

enum {
    FORMAT_MODULE_IS_PROGRAM = 1,
    FORMAT_MODULE_IS_VDSO = 2,
    FORMAT_MODULE_IS_AGENT = 4,
};

enum format_clock {
    FORMAT_CLOCK_NONE = 0,
    FORMAT_CLOCK_PERF = 1,
    FORMAT_CLOCK_TIMER = 2,
    FORMAT_CLOCK_HRTIMER = 3,
};

enum format_unit { FORMAT_UNIT_NANOSECONDS = 0, FORMAT_UNIT_EVENTS = 1, FORMAT_UNIT_BYTES = 2 };

enum format_unwind {
    FORMAT_UNWIND_AUTO = 0,
    FORMAT_UNWIND_FP = 1,
    FORMAT_UNWIND_DWARF = 2,
    FORMAT_UNWIND_LBR = 3,
};

enum {
    FORMAT_PROCESS_HARDWARE_EVENT = 1, /* precise_ip has a meaning */
    FORMAT_PROCESS_KERNEL_IS_ESTIMATE = 2,
    FORMAT_PROCESS_KERNEL_FRAMES = 4,
    FORMAT_PROCESS_INTERVAL_ADAPTS = 8,
    FORMAT_PROCESS_TELLS_READY = 16, /* wall time has the ready state, and counts of waits */
};

/* What a thread is doing, as of its last write. */
enum format_presence {
    FORMAT_PRESENCE_NONE = 0, /* never written: the event does not go on while a thread sleeps */
    FORMAT_PRESENCE_AWAKE = 1,
    FORMAT_PRESENCE_ASLEEP = 2,
    FORMAT_PRESENCE_GONE = 3,
};

/* In the details of a heap sample. The last two are no new allocations. */
enum { FORMAT_BLOCK_MAPPING = 1, FORMAT_BLOCK_RESTATED = 2, FORMAT_BLOCK_REMAINDER = 4 };

/* The details of a blocked sample of wall time, by index. */
enum { FORMAT_WAIT_COUNT, FORMAT_WAIT_LONGEST, FORMAT_WAIT_FLAGS, FORMAT_WAIT_DETAILS };
enum { FORMAT_WAIT_IS_EXACT = 1 };

/* The details of a lock sample, in their order. */
enum {
    FORMAT_LOCK_DETAIL_ROLE,
    FORMAT_LOCK_DETAIL_COUNT, /* in 1/FORMAT_LOCK_COUNT_UNIT */
    FORMAT_LOCK_DETAIL_LENGTH,
    FORMAT_LOCK_DETAIL_KIND,
    FORMAT_LOCK_DETAIL_MODULE,
    FORMAT_LOCK_DETAIL_ADDRESS,
    FORMAT_LOCK_DETAILS,
};

enum { FORMAT_LOCK_COUNT_UNIT = 1024 };

enum format_lock_role { FORMAT_LOCK_WAITER = 0, FORMAT_LOCK_HOLDER = 1 };

enum format_lock_kind {
    FORMAT_LOCK_MUTEX = 0,
    FORMAT_LOCK_RWLOCK = 1,
    FORMAT_LOCK_SPIN = 2,
    FORMAT_LOCK_FUTEX = 3,
    FORMAT_LOCK_AFTER_CONDITION = 4, /* a mutex that a condition wait takes again */
};

/* The numbers of a STUCK record, between its time and its stack. */
enum {
    FORMAT_STUCK_SINCE,
    FORMAT_STUCK_KIND,
    FORMAT_STUCK_MODULE,
    FORMAT_STUCK_ADDRESS,
    FORMAT_STUCK_OWNER,
    FORMAT_STUCK_NUMBERS,
};

enum format_severity { FORMAT_NOTE_INFO = 0, FORMAT_NOTE_WARNING = 1 };

enum {
    FORMAT_CHILDREN_HAVE_OWN_FILES = 1,
    FORMAT_CHILDREN_MAY_HAVE_PAUSED = 2,
    FORMAT_CHILDREN_NO_FOLLOW = 4,
};

enum format_end {
    FORMAT_END_EXIT = 0,
    FORMAT_END_EXEC = 1,
    FORMAT_END_STOPPED = 2,
    FORMAT_END_ROTATED = 3,
};

#endif
