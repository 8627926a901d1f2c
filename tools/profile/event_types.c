#include "tools/profile/event_types.h"

#include <string.h>

#include "tools/base/memory.h"
#include "writer/format.h"

const struct unit_type unit_nanoseconds = {
    .name = "nanoseconds",
    .format = units_duration,
    .joiner = " of ",
    .title = "Time",
    .noun = "time",
    .pprof_unit = "nanoseconds",
    .speedscope_unit = "nanoseconds",
    .callgrind_event = "Nanoseconds",
    .symbols = {"ns", "µs", "ms", "s"},
    .step = 1000,
    .is_time = true,
};

const struct unit_type unit_events = {
    .name = "events",
    .format = units_count,
    .joiner = " ",
    .title = "Count",
    .noun = "count",
    .pprof_unit = "count",
    .speedscope_unit = "none",
    .callgrind_event = "Events",
};

const struct unit_type unit_bytes = {
    .name = "bytes",
    .format = units_bytes,
    .joiner = " of ",
    .title = "Bytes",
    .noun = "bytes",
    .pprof_unit = "bytes",
    .speedscope_unit = "bytes",
    .callgrind_event = "Bytes",
    .symbols = {"B", "KiB", "MiB", "GiB", "TiB"},
    .step = 1024,
};

const struct unit_type unit_count = {
    .name = "count",
    .format = units_count,
    .joiner = " ",
    .title = "Count",
    .noun = "count",
    .pprof_unit = "count",
    .speedscope_unit = "none",
    .callgrind_event = "Count",
};

static const struct unit_type *const format_units[] = {
    [FORMAT_UNIT_NANOSECONDS] = &unit_nanoseconds,
    [FORMAT_UNIT_EVENTS] = &unit_events,
    [FORMAT_UNIT_BYTES] = &unit_bytes,
};

static const struct event_type event_types[] = {
    {"cpu", "CPU time", "samples", "CPU-second", .is_cpu_time = true},
    {"wall", "wall time", "samples", "thread-second", .includes_sleep = true},
    {"wait", "blocked time", "waits", "thread-second", .includes_sleep = true,
     .recorded_as = "wall", .view = EVENT_VIEW_BLOCKED},
    {"alloc", "allocated memory", "allocations", "second", .is_heap = true},
    {"live", "live memory", "blocks", "second", .is_heap = true, .recorded_as = "alloc",
     .view = EVENT_VIEW_LIVE},
    {"peak", "peak memory", "blocks", "second", .is_heap = true, .recorded_as = "alloc",
     .view = EVENT_VIEW_PEAK},
    {"lock", "lock waiting", "waits", "second", .is_lock = true},
    {"lock-holder", "waiting caused", "holds", "second", .is_lock = true, .recorded_as = "lock",
     .view = EVENT_VIEW_HOLDERS},
    {EVENT_TYPE_UNKNOWN, "counts", "samples", .second = "CPU-second"},
};

const struct unit_type *unit_type_of_format(uint64_t unit) {
    return unit < COUNT_OF(format_units) ? format_units[unit] : NULL;
}

const char *event_type_derived(const char *recorded, size_t index) {
    for (const struct event_type *type = event_types; type < event_types + COUNT_OF(event_types);
         type++) {
        if (type->recorded_as != NULL && strcmp(type->recorded_as, recorded) == 0 && index-- == 0) {
            return type->name;
        }
    }
    return NULL;
}

struct event_type event_type_find(const char *name) {
    for (size_t index = 0; index < COUNT_OF(event_types); index++) {
        if (strcmp(name, event_types[index].name) == 0) {
            return event_types[index];
        }
    }
    return (struct event_type){name, name, "samples", .second = "CPU-second"};
}

bool event_type_is_summary(const char *name) {
    enum event_view view = event_type_find(name).view;
    return view == EVENT_VIEW_BLOCKED || view == EVENT_VIEW_PEAK;
}
