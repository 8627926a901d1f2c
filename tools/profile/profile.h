/* A profile in memory: what every view and exporter reads. reader/load.h makes one.
 *
 *   sample -> thread -> process
 *          -> label set
 *          -> stack -> parent stack -> ... -> PROFILE_EMPTY_STACK
 *                   -> location -> module
 *                               -> frames (an inline chain) -> function
 *
 * Tables refer to each other by index. Equal stacks are stored once, across processes and files,
 * and a sample is the sum of all observations of one (stack, thread, label set).
 *
 * The profile owns everything that it points to, until profile_free. Strings are interned, so
 * equal ones have equal pointers, and none is NULL unless its comment says so. All are valid UTF-8
 * without control characters, except those marked "raw", which are kept as they are so that they
 * can be opened: pass those through text_clean before showing them. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_PROFILE_H
#define XAGENT_TOOLS_PROFILE_PROFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tools/base/intern.h"
#include "tools/base/memory.h"
#include "tools/base/string_list.h"
#include "tools/profile/event_types.h"
#include "tools/profile/time_range.h"
#include "writer/format.h"

#define PROFILE_NONE UINT32_MAX
#define PROFILE_NEVER UINT64_MAX

/* A block that is freed sooner than this after its allocation has died young. */
#define PROFILE_YOUNG_NS UINT64_C(1000000)

/* The stop reason of a stack that folded text or a pprof file marks as truncated. */
enum { PROFILE_STOP_UNSTATED = FORMAT_STOP_DAMAGED - 1 };

/* Entry 0 of these tables always exists. */
enum { PROFILE_EMPTY_STACK = 0, PROFILE_NO_LABELS = 0, PROFILE_NO_MODULE = 0 };

enum profile_module_kind {
    PROFILE_MODULE_NONE,   /* of marks, and of frames read from folded text */
    PROFILE_MODULE_FILE,   /* an ELF file or the vdso; shared by all processes that loaded it */
    PROFILE_MODULE_JIT,    /* one process's code outside any file */
    PROFILE_MODULE_KERNEL, /* one boot's kernel */
    PROFILE_MODULE_SCRIPT, /* all Python code; see profile_script */
    PROFILE_MODULE_LOST,   /* its record was in a damaged part of the recording */
};

struct profile_module {
    enum profile_module_kind kind;
    const char *name; /* the file's base name, or [jit], [kernel], [python], [unknown] */
    const char *path; /* raw; empty without a file */
    const uint8_t *build_id;
    size_t build_id_size;
    uint64_t file_size; /* with modified_ns, stands in for a missing build id */
    uint64_t modified_ns;
    const uint8_t *image; /* the vdso's ELF bytes */
    size_t image_size;
    const uint8_t *exports; /* its dynamic symbols and then their strings, if they were saved */
    size_t exports_size;
    size_t exported_symbols_size;
    uint64_t flags;   /* FORMAT_MODULE_IS_* */
    uint32_t process; /* the first that had it; bias, start and end are from there */
    uint64_t bias;    /* run-time address minus ELF address */
    uint64_t start;
    uint64_t end;
    bool holds_interpreter; /* one whose script frames were read */
};

/* A function of a script. A location in it has the address that profile_script_address gives. */
struct profile_script {
    const char *name;
    const char *file; /* raw; NULL if unknown */
    uint32_t line;
};

/* Frames of the script module that stand for work of the interpreter. Each is the entry of its
 * number in the profile's `scripts`, unless that table is empty. */
enum profile_script_role {
    PROFILE_SCRIPT_GC,
    PROFILE_SCRIPT_GIL,
    PROFILE_SCRIPT_INTERPRETER, /* outside any script: its start, its end, or a torn chain */
    PROFILE_SCRIPT_NATIVE,      /* in the view of scripts alone, a stack that has none */
    PROFILE_SCRIPT_LOST,        /* its record was in a damaged part of the recording */
    PROFILE_SCRIPT_ROLES,
};

/* The interpreter that the agent found in a process. */
struct profile_runtime {
    const char *version; /* NULL if it found none */
    uint64_t status;     /* enum format_runtime_status */
    uint64_t module_id;  /* the process's own */
    uint64_t torn_samples;
};

/* A mark is a frame that stands for no code. Each has one location and one function. */
enum profile_mark {
    PROFILE_MARK_NONE,
    PROFILE_MARK_TRUNCATED,  /* outermost: the callers are missing */
    PROFILE_MARK_KERNEL,     /* a leaf, or the parent of the kernel's own frames */
    PROFILE_MARK_OFF_CPU,    /* a leaf */
    PROFILE_MARK_READY,      /* a leaf: the thread could run, but had no CPU */
    PROFILE_MARK_UNSAMPLED,  /* a leaf: time that was used but that no sample saw */
    PROFILE_MARK_UNKNOWN,    /* the only frame of a sample that has no other */
    PROFILE_MARK_MAPPING,    /* a leaf: memory that came from mmap, not from the allocator */
    PROFILE_MARK_STILL_HELD, /* a leaf: the thread had not let go of a lock by the end */
    PROFILE_MARK_COUNT,
};

/* All copies of one source function: inlined or not, in any module. Functions may share a name. */
struct profile_function {
    const char *name;           /* the one to show: short, or whole if that was asked for */
    const char *full_name;      /* with template and parameter lists; of its first instance */
    const char *linkage_name;   /* as in the binary */
    const char *qualifier;      /* tells it from others of its name ("util.c:12"); else NULL */
    const char *qualified_name; /* "helper (util.c:12)"; NULL without a qualifier */
    const char *file;           /* raw; where it is defined; NULL if unknown */
    uint32_t line;
    uint32_t module; /* of its out-of-line copy if one was seen, else of the first inlined one */
    uint64_t start;  /* ELF address of that out-of-line copy; else 0 */
    enum profile_mark mark;
    bool named;   /* false for module+0xSTART */
    bool inlined; /* in at least one place */
    bool in_several_modules;
    bool has_twin; /* its module has another function of this very symbol, as statics may */
};

struct profile_frame {
    uint32_t function;
    uint32_t line;    /* the position in that function; 0 if unknown */
    const char *file; /* raw; NULL if unknown */
    bool inlined;     /* into the next frame of its location */
    /* The full name of this copy, as of a template's instance; NULL if it is the function's. */
    const char *instance;
};

struct profile_location {
    uint32_t module;
    enum profile_mark mark;
    /* The ELF address; the run-time one in JIT and kernel code. A return address has had 1 taken
     * off, so it lies inside its call instruction. */
    uint64_t address;
    const struct profile_frame *frames; /* innermost first; the last is the real function */
    uint32_t frame_count;               /* at least 1 */
    /* For folded code, until its callers have decided: see candidates.h. */
    uint32_t candidate_count;
    const struct profile_candidate *candidates;
    const char *callee;
    const struct symbol_chain *imported; /* the names that an imported file gave it; else NULL */
};

/* One of the functions that share the code of a location. */
struct profile_candidate {
    const char *name;
    const char *full_name;
    struct profile_location location;
};

/* A node of the prefix tree of stacks. A parent's index is always lower than its children's. */
struct profile_stack {
    uint32_t parent;
    uint32_t location; /* the innermost; PROFILE_NONE in the empty stack */
    uint16_t depth;    /* in locations */
    uint8_t stop;      /* enum format_stop; all but COMPLETE start with [truncated] */
};

/* One process image: a process between a fork or exec and the next exec or its end. */
struct profile_process {
    uint64_t image;
    uint64_t pid;
    uint64_t parent_pid;
    const char *name;
    const char *command; /* its arguments on one line; NULL if they were not recorded */
    uint32_t labels;     /* the set that all its samples' sets include */
    const char *host;
    const char *agent_version;
    const char *boot_id;
    const char *directory;  /* raw */
    uint8_t format_version; /* of its chunks */
    uint64_t machine;       /* ELF e_machine */
    uint64_t start_real_ns;
    uint64_t start_monotonic_ns;
    uint64_t end_real_ns;    /* 0 if it was not seen to end */
    const char *first_event; /* NULL if its PROCESS record is lost */
    uint16_t shown_events;   /* a bit for each id of the profile's event, whose settings follow */
    uint64_t requested_hz;   /* 0 if a period was asked for */
    uint64_t clock;          /* enum format_clock */
    uint64_t unwind;         /* enum format_unwind */
    uint64_t flags;          /* FORMAT_PROCESS_* */
    uint64_t precise_ip;
    uint64_t run;          /* shared by a process and its descendants; 0 if unknown */
    uint64_t epochs_begun; /* as far as the epochs' numbers tell */
    uint64_t epochs_read;
    uint64_t children_cpu_ns;  /* of the descendants that it waited for, recorded or not */
    uint64_t largest_child_kb; /* the peak resident size */
    uint64_t pieces_spanned;   /* when it last said so */
    struct profile_runtime runtime;
    uint64_t unplaced_ns; /* wall time at its end that is [unsampled], as no place was written */
    bool children_have_own_files;
    bool leaves_children; /* --no-follow */
    bool has_end_time;    /* though unfinished, it is known how long it lived */
    bool was_killed;
    bool was_reaped; /* its end time is when its parent waited for it */
    bool may_have_paused;
    bool ended_in_exec;
    bool goes_on;    /* in a later piece of a rotating recording */
    bool unfinished; /* it was killed, or is still running */
    bool left_out;   /* it did not measure the profile's event, and has no samples here */
};

/* What `xagent record` saw of its command. */
struct profile_command {
    uint64_t run;
    uint64_t cpu_ns;     /* with the descendants that were waited for, recorded or not */
    uint64_t files;      /* how many the run left */
    uint64_t largest_kb; /* the peak resident size of any of its processes */
    bool leaves_children;
};

/* The figures are those of the whole recording, whatever the filters. In a heap profile, samples
 * and weights are those of the time range. */
struct profile_thread {
    uint32_t process;
    uint64_t serial; /* 0 is no thread: CPU time of the process that no thread accounts for */
    uint64_t tid;
    const char *name;
    uint64_t clock;  /* enum format_clock */
    uint64_t period; /* the latest; 0 if the event never came up in this thread */
    uint64_t samples;
    uint64_t weight;
    uint64_t recorded_period; /* these two are in the recorded_unit, also under --count */
    uint64_t recorded_weight;
    uint64_t samples_of_all_events; /* what handler_ns was spent on */
    uint64_t cpu_ns;                /* as the kernel charged it */
    uint64_t running_ns; /* of wall time in the time range, what was neither blocked nor ready */
    uint64_t handler_ns;
    uint64_t lost_samples;
    uint64_t throttles;
};

struct profile_label {
    const char *key;
    const char *value;
};

struct profile_label_set {
    const struct profile_label *labels; /* sorted by key, each key once */
    size_t count;
    const char *title; /* what the process had written over its arguments; mostly NULL */
};

/* The waits in a blocked sample of wall time, whatever the profile's unit; else all 0. */
struct profile_waits {
    uint64_t ns;
    uint64_t count;
    uint64_t longest_ns; /* whole, also where the time range cuts it */
    bool is_estimate;    /* the last two are */
};

/* What the CPU limit of a process's control group did in a span of the process's own time. */
struct profile_throttling {
    uint32_t process;
    uint64_t group;
    uint64_t since_us;
    uint64_t until_us;
    uint64_t periods;
    uint64_t throttled_periods;
    uint64_t throttled_ns;
};

/* What is known of a heap or lock sample beside its weight; else all 0. Each field is a sum, so
 * that of a row is the sum over its samples. */
struct profile_estimate {
    double variance;     /* of the weight, in the profile's unit; 0 if every call was recorded */
    double blocks;       /* how many blocks, waits or holds it stands for */
    double young_blocks; /* of those, the ones that died young */
    double log_sizes;    /* the sum over the blocks of the logarithm of their size */
};

struct profile_sample {
    uint32_t stack; /* never the empty one */
    uint32_t thread;
    uint32_t labels;
    uint32_t lock;       /* in a lock profile, whose samples differ by it too; else 0 */
    uint64_t count;      /* observations: 0 for [unsampled] */
    uint64_t weight;     /* in the profile's unit */
    uint64_t longest_ns; /* of the waits that it sums */
    struct profile_estimate estimate;
    struct profile_waits waits;
};

/* One observation, or one unsampled entry. One off the CPU covers the `weight` up to its time. */
struct profile_moment {
    uint64_t time_ns; /* after the profile's start_real_ns */
    uint64_t weight;
    uint32_t sample;
};

/* How slices.h has divided time. Rows and slices begin where a time plus the phase is a multiple of
 * their length. */
struct profile_grid {
    uint64_t from_ns; /* after the profile's start_real_ns */
    uint64_t until_ns;
    uint64_t phase_ns;
    uint64_t row_ns; /* 0 without a grid */
    uint64_t slice_ns;
    bool follows_clock; /* rows begin at round times of day, not round times after the start */
};

/* How shares.h has divided time: cells begin where a time plus the phase is a multiple of their
 * length. Times are after the profile's start_real_ns. */
struct profile_cells {
    uint64_t length_ns; /* 0 without cells */
    uint64_t phase_ns;
    uint64_t from_ns;
    uint64_t until_ns; /* excluded */
};

struct profile_amount {
    uint64_t weight;
    double count; /* of observations, or of the blocks, waits or holds that they stand for */
};

/* What a sample has in a cell: `amount`, and the sum of its steps up to and including this one. */
struct profile_share {
    uint64_t cell;
    uint32_t sample;
    struct profile_amount amount;
    struct profile_amount step;
};

/* One sampled block of the heap. Times are after the profile's start_real_ns.
 * It is live at T if born_ns < T <= freed_ns. `--event live --time A..B` shows the blocks that are
 * live at B and have allocated_ns >= A; with no end, B is PROFILE_NEVER. */
struct profile_block {
    uint64_t allocated_ns; /* may lie before first_ns, as in a later piece of a recording */
    uint64_t born_ns;      /* the same, but later for what a partial munmap left of a mapping */
    uint64_t freed_ns;     /* an exec frees it; PROFILE_NEVER if its process exited or died first */
    uint64_t weight;       /* in bytes, also under --count, where it stands for weight / size */
    uint64_t size;         /* may be 0, and then it stands for one block */
    uint32_t sample;       /* which weighs 0 if none of its blocks was allocated in the range */
};

/* A lock that a thread waited for. One in a file's data is shared by all processes that loaded the
 * file. All lock profiles of the same inputs number their locks alike. */
struct profile_lock {
    uint32_t module;       /* PROFILE_NO_MODULE for one on the heap or a stack */
    uint32_t process;      /* the first that had it */
    uint64_t address;      /* the ELF address; without a module, the run-time one */
    uint64_t kind;         /* enum format_lock_kind */
    const char *name;      /* of its variable, with any offset: "cache+0x28"; NULL if unknown */
    uint32_t first_sample; /* that holds its earliest span; PROFILE_NONE if none, or filtered out */
    uint64_t first_ns;
};

/* A wait for a lock that had not ended when the recording did. */
struct profile_stuck {
    uint32_t thread;
    uint32_t lock;
    uint32_t holder;     /* a thread; PROFILE_NONE if it is unknown or was not recorded */
    uint64_t holder_tid; /* 0 if unknown */
    uint64_t waited_ns;  /* at least */
    uint32_t sample;     /* in the waiters' profile, unless it is filtered out; else PROFILE_NONE */
};

/* An amount of memory, which holds from this time up to that of the next level. */
struct profile_level {
    uint64_t time_ns; /* after the profile's start_real_ns */
    uint64_t bytes;
};

struct profile_levels {
    struct profile_level *items;
    size_t count;
    size_t capacity;
};

/* The same in alloc, live and peak, and all 0 for other events. The figures are sums over the
 * processes that pass the filter, within the time range; other filters do not change them. */
struct profile_heap {
    uint64_t live_bytes;           /* the total of the live profile */
    struct profile_level peak;     /* the total of the peak profile, and its moment */
    struct profile_level resident; /* the highest; 0 if it was not recorded */
    double unexplained_share;      /* of resident memory: anonymous, and beyond the heap's peak */
    uint64_t from_ns;              /* the time range as it was asked for */
    uint64_t until_ns;             /* PROFILE_NEVER for no end */
    uint64_t all_live_bytes;       /* with the blocks from before the range */
    /* The highest level in the last quarter of the time, and the last moment at which it held. */
    struct profile_level late_peak;
    uint64_t largest_interval; /* as the samples' weights tell; 0 if none does */
    /* By time, with at most about half a million levels; empty unless keep_timeline was set. A
     * process's part falls to 0 when it ends. */
    struct profile_levels live_curve;
    struct profile_levels resident_curve;
};

enum profile_note_source { PROFILE_NOTE_AGENT, PROFILE_NOTE_READER, PROFILE_NOTE_SYMBOLS };

struct profile_note {
    const char *text;
    enum profile_note_source source; /* all but the agent's were shown on stderr while loading */
    uint32_t process;                /* for the agent's: the first that was read to have it */
    bool is_warning;
};

/* A record that `xagent pack` added, for the symbolizing step. */
struct profile_packed_record {
    uint8_t kind;
    const uint8_t *body;
    size_t size;
};

/* What the inputs hold of one event, whatever the profile's own event and its filters. */
struct profile_event_total {
    const char *name;
    const struct unit_type *unit;
    uint64_t samples;
    uint64_t weight; /* of a lock event, the waiters' */
    bool is_lock;
};

struct profile {
    const char *event;            /* cpu, wall, or a perf event; "unknown" for folded text */
    const char *recorded_event;   /* whose samples it shows: alloc for live; mostly `event` */
    struct event_type event_type; /* its row of the table */
    const struct unit_type *unit; /* of the weights */
    const struct unit_type *recorded_unit; /* of the event; it differs under --count */
    bool is_counted;         /* --count: each sample weighs 1, and nothing is [unsampled] */
    unsigned format_version; /* the highest that was read; 0 for folded text */
    /* All that the inputs can show, `event` included, in the order in which they were asked for.
     * Load again with one of them as load_options.event to see it. Empty for folded text. */
    struct string_list events;
    /* Folded text has no unit, times, threads or modules. Its values serve as both counts and
     * weights. Its outermost frames stay in the stacks and name the processes too, so an exporter
     * must not put the process's name in front again. */
    bool is_folded;
    /* "a pprof file" or "the text of perf script"; else NULL. Such a profile has names, weights and
     * owners, but nothing that the agent says of itself, no blocks, and no locks. */
    const char *imported_from;
    bool is_filtered;
    bool has_code_names;    /* it was not loaded with skip_symbols */
    bool has_lock_names;    /* see symbolize_locks */
    bool charges_own_code;  /* see analysis/charges.h */
    uint64_t start_real_ns; /* the earliest start of a process, since 1970 */
    uint64_t first_ns;      /* the first and last moment in the time range, after start_real_ns */
    uint64_t last_ns;
    uint64_t total;         /* the weight of `samples`, so after filters; below 2^63 */
    uint64_t sample_count;  /* the sum of their counts */
    uint64_t damaged_bytes; /* that could not be read, a torn tail included */
    uint64_t lost_chunks;
    struct time_span span;
    struct profile_grid grid;
    struct profile_cells cells;
    struct profile_heap heap;
    uint32_t role_functions[PROFILE_SCRIPT_ROLES]; /* if there are `scripts` */

    /* Every stack and location is used by a sample. Entries of the other tables may not be. */
    ARRAY(struct profile_sample) samples;
    ARRAY(struct profile_command) commands;
    ARRAY(struct profile_stack) stacks;
    ARRAY(struct profile_location) locations;
    ARRAY(struct profile_function) functions;
    ARRAY(struct profile_module) modules;
    ARRAY(struct profile_script) scripts;
    ARRAY(struct profile_thread) threads;
    ARRAY(struct profile_process) processes;
    ARRAY(struct profile_label_set) label_sets;
    ARRAY(struct profile_moment) timeline; /* by time; only with keep_timeline or a grid */
    ARRAY(struct profile_share) shares;    /* in no order; only with cells */
    /* Only in the alloc profile, with keep_timeline: all blocks that were tracked up to the end of
     * the time range, in no order. The timeline of a heap profile has the times of allocation. */
    ARRAY(struct profile_block) blocks;
    ARRAY(struct profile_lock) locks;  /* outside a lock profile, only those of `stuck` */
    ARRAY(struct profile_stuck) stuck; /* whatever the event and the filters */
    ARRAY(struct profile_note) notes;  /* each text once */
    ARRAY(const char *) inputs;        /* raw; the files that were read */
    ARRAY(struct profile_packed_record) packed;
    ARRAY(struct profile_throttling) throttlings;   /* those that touch the time range */
    ARRAY(struct profile_event_total) event_totals; /* see profile_event_total */

    struct intern_table strings;
    struct arena arena;
};

void profile_free(struct profile *profile);

/* `name` is one of the profile's `events`. */
struct profile_event_total profile_event_total(const struct profile *profile, const char *name);

void profile_waits_add(struct profile_waits *sum, const struct profile_waits *part);
void profile_estimate_add(struct profile_estimate *sum, const struct profile_estimate *part);
void profile_sample_add(struct profile_sample *sum, const struct profile_sample *part);

/* Weights are whole numbers. Each sample rounds its count at a point of its own, so that rounding
 * favours no side, and never by more than 1. */
uint64_t profile_round_count(double count, uint32_t sample);

/* From µs after a process's start to ns after the profile's. */
uint64_t profile_time_ns(const struct profile *profile, uint32_t process, uint64_t time_us);

/* Sets the recorded unit, and with it that of the weights. */
void profile_set_unit(struct profile *profile, const struct unit_type *unit);

/* "[truncated]", "[kernel]" and so on. */
const char *profile_mark_name(enum profile_mark mark);
/* The reverse; PROFILE_MARK_NONE for any other name. */
enum profile_mark profile_mark_named(const char *name);
const char *profile_clock_name(uint64_t clock);
const char *profile_unwind_name(uint64_t unwind);

static inline const char *profile_qualified_name(const struct profile_function *function) {
    return function->qualified_name != NULL ? function->qualified_name : function->name;
}

static inline uint64_t profile_script_address(uint32_t script, uint32_t line) {
    return (uint64_t)script << 32 | line;
}

static inline bool profile_is_script(const struct profile *profile, uint32_t module) {
    return profile->modules.items[module].kind == PROFILE_MODULE_SCRIPT;
}

static inline bool profile_has_role(const struct profile *profile,
                                    const struct profile_location *location,
                                    enum profile_script_role role) {
    return profile_is_script(profile, location->module) &&
           location->address == profile_script_address(role, 0);
}

/* The innermost location of a stack that is not the empty one. */
static inline const struct profile_location *profile_stack_location(const struct profile *profile,
                                                                    uint32_t stack) {
    return &profile->locations.items[profile->stacks.items[stack].location];
}

/* The wait profile holds nothing else, so its stacks end in the call and have no mark. */
static inline bool profile_is_blocked(const struct profile *profile, uint32_t stack) {
    return profile->event_type.view == EVENT_VIEW_BLOCKED ||
           profile_stack_location(profile, stack)->mark == PROFILE_MARK_OFF_CPU;
}

static inline bool profile_is_off_cpu(const struct profile *profile, uint32_t stack) {
    return profile_is_blocked(profile, stack) ||
           profile_stack_location(profile, stack)->mark == PROFILE_MARK_READY;
}

static inline const struct profile_process *
profile_sample_process(const struct profile *profile, const struct profile_sample *sample) {
    return &profile->processes.items[profile->threads.items[sample->thread].process];
}

/* What ps would have shown. It may hold secrets, so an export has it only on request. */
static inline const char *profile_sample_command(const struct profile *profile,
                                                 const struct profile_sample *sample) {
    const struct profile_process *process = profile_sample_process(profile, sample);
    const char *title = profile->label_sets.items[sample->labels].title;
    return title != NULL ? title : process->command != NULL ? process->command : process->name;
}

#endif
