/* The events that a recording can show and the units of their amounts, as rows of a table. A view
 * reads a row's fields and never compares names, so a new event or unit is one more row.
 * The rows are constants. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_EVENT_TYPES_H
#define XAGENT_TOOLS_PROFILE_EVENT_TYPES_H

#include <stddef.h>

#include "tools/base/units.h"

enum { UNIT_MAX_SYMBOLS = 5 };

struct unit_type {
    const char *name;                             /* in JSON: "nanoseconds" */
    struct units_text (*format)(uint64_t amount); /* "1.23 s" */
    const char *joiner;                           /* before what is measured: "1 s of CPU time" */
    const char *title;                            /* of a column: "Time" */
    const char *noun;                             /* after "Self" or "Total": "time" */
    const char *pprof_unit;
    const char *speedscope_unit;
    const char *callgrind_event;
    /* How the HTML page scales amounts: the unit and its multiples, and the step between them. */
    const char *symbols[UNIT_MAX_SYMBOLS];
    unsigned step;
    bool is_time; /* amounts are nanoseconds, and so have a length on a time axis */
};

/* unit_count is that of folded text, and of any event under --count. */
extern const struct unit_type unit_nanoseconds, unit_events, unit_bytes, unit_count;

/* The row for an enum format_unit; NULL for a unit that is newer than this xagent. */
const struct unit_type *unit_type_of_format(uint64_t unit);

/* How a profile is made from the samples of the event that was recorded. */
enum event_view {
    EVENT_VIEW_SAMPLES, /* it is their sum */
    EVENT_VIEW_BLOCKED, /* the sum of those in which a thread was blocked */
    EVENT_VIEW_LIVE,    /* the blocks that were not freed */
    EVENT_VIEW_HOLDERS, /* the samples of those who held a lock, not of those who waited */
    EVENT_VIEW_PEAK,    /* the blocks that were live when the heap was largest */
};

struct event_type {
    const char *name;        /* as --event takes it; also the name of its pprof sample type */
    const char *measure;     /* what its amounts are: "CPU time", "page-faults" */
    const char *counted;     /* what --count counts: "samples" */
    const char *second;      /* its rate is in samples a "CPU-second" or a "thread-second" */
    const char *recorded_as; /* the event whose samples it shows; NULL for its own */
    enum event_view view;
    bool is_cpu_time;    /* its total should equal the CPU time that the kernel charged */
    bool includes_sleep; /* it runs on while a thread is off the CPU */
    bool is_lock;        /* its samples are waits for a lock, or holds: no rate or clock applies */
    bool is_heap;        /* its samples are blocks, taken by size: no rate or clock applies */
};

/* The further events that a recorded one can be shown as, from 0; NULL after the last. */
const char *event_type_derived(const char *recorded, size_t index);

/* A name without a row of its own is a perf counter. The result then points to `name`. */
struct event_type event_type_find(const char *name);

/* Whether it is only a part or a moment of another event's profile, as wait and peak are. */
bool event_type_is_summary(const char *name);

/* The event of folded text, and of a recording that has lost all its PROCESS records. */
#define EVENT_TYPE_UNKNOWN "unknown"

#endif
