/* Which profile to make of the inputs: its event, its filters, and where its names come from. */
#ifndef XAGENT_TOOLS_PROFILE_LOAD_OPTIONS_H
#define XAGENT_TOOLS_PROFILE_LOAD_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/base/string_list.h"
#include "tools/profile/time_range.h"

/* A sample is kept if it passes every kind of filter that is set, by any one item of its list. */
struct profile_filter {
    struct string_list threads;   /* a tid, or a name that may hold shell wildcards */
    struct string_list processes; /* a pid, or such a name */
    struct string_list labels;    /* KEY or KEY=VALUE; different keys must all match */
    struct string_list focus;     /* extended regular expressions; some frame must match */
    struct string_list ignore;    /* no frame may match */
    /* Needed with either: told of a pattern that is neither an expression nor a function's name. */
    __attribute__((format(printf, 1, 2))) void (*refuse)(const char *format, ...);
    struct time_range range; /* load.h sets the next two from it, if it needs the span */
    uint64_t from_ns;        /* after the start of the first process */
    uint64_t until_ns;       /* excluded; 0 for no end */
    /* Only the samples of chunks that end after the first of these offsets in their file, and not
     * after the second (0 for no end). Whatever the file gains later, they come in the same order.
     */
    uint64_t from_byte;
    uint64_t until_byte;
    bool ends_file; /* no more will follow until_byte, so waits that never ended count too */
};

/* Which frames a stack of Python and C shows. */
enum frame_view { FRAMES_MIXED, FRAMES_NATIVE, FRAMES_SCRIPT };

/* All zero is a good default. */
struct load_options {
    struct profile_filter filter;
    const char *event; /* the one to show, by any name that `record -e` takes; NULL for the first */
    const char *preferred_event; /* stands in for the first, if the inputs have it */
    bool count;                  /* each sample weighs 1 */
    enum frame_view frames;
    size_t timeline_rows; /* above 0, profile_load keeps a timeline as in slices.h */
    uint64_t cell_ns;     /* above 0, the profile gets shares, as in shares.h */
    const char *sysroot;
    struct string_list debug_dirs;
    bool no_inline;           /* one frame a location: the real function */
    bool folds_libraries;     /* see libraries.h */
    bool innermost;           /* self weight stays with the innermost frame, even for a heap */
    bool full_names;          /* tell functions apart, and name them, by their whole signatures */
    bool skip_symbols;        /* open no binary: every function is module+0xOFFSET */
    bool only_generated_code; /* look up no names but those of JIT code */
    bool only_own_files;      /* or but those of files that no system package holds */
    bool all_events;          /* leave no sample out; weights of different events then mix */
    bool only_locks;          /* a set has no other profiles beside the chosen one */
    bool skips_summaries; /* a set has the chosen one alone if `event` is set; else no summaries */
    bool keep_timeline;   /* the one option under which memory grows with samples */
    bool skips_heap_timeline; /* keep_timeline does not apply to the heap */
};

#endif
