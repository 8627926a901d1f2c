#include "tools/reader/pprof_types.h"

#include <stdlib.h>
#include <string.h>

#include "agent/shared/events.h"
#include "tools/base/text.h"

static const struct {
    const char *count;
    const char *amount;
    const char *event;
} known_pairs[] = {
    {"alloc_objects", "alloc_space", "alloc"},
    {"inuse_objects", "inuse_space", "live"},
    {"peak_objects", "peak_space", "peak"},
    {"objects", "space", "space"},
    {"contentions", "delay", "lock"},
    {"holder_contentions", "holder_delay", "lock-holder"},
};

const struct unit_type *pprof_types_unit(const char *name, uint64_t *scale) {
    static const struct {
        const char *plural;
        const char *symbol;
        const struct unit_type *unit;
        uint64_t scale;
    } units[] = {
        {"nanoseconds", "ns", &unit_nanoseconds, 1},
        {"microseconds", "us", &unit_nanoseconds, UNITS_NS_PER_US},
        {"milliseconds", "ms", &unit_nanoseconds, UNITS_NS_PER_SECOND / 1000},
        {"seconds", "s", &unit_nanoseconds, UNITS_NS_PER_SECOND},
        {"bytes", "b", &unit_bytes, 1},
        {"kilobytes", "kb", &unit_bytes, 1 << 10},
        {"megabytes", "mb", &unit_bytes, 1 << 20},
        {"gigabytes", "gb", &unit_bytes, 1 << 30},
    };
    size_t length = strlen(name);
    for (size_t index = 0; index < COUNT_OF(units); index++) {
        if (strcasecmp(name, units[index].symbol) == 0 ||
            (length + 1 >= strlen(units[index].plural) &&
             strncasecmp(name, units[index].plural, length) == 0)) {
            *scale = units[index].scale;
            return units[index].unit;
        }
    }
    *scale = 1;
    return &unit_events;
}

static bool counts_for(const struct pprof_type *count, const struct pprof_type *amount) {
    for (size_t index = 0; index < COUNT_OF(known_pairs); index++) {
        if (strcmp(amount->name, known_pairs[index].amount) == 0) {
            return strcmp(count->name, known_pairs[index].count) == 0;
        }
    }
    size_t length = strlen(amount->name);
    return strcmp(count->name, "samples") == 0 || strcmp(count->name, "sample") == 0 ||
           (strncmp(count->name, amount->name, length) == 0 &&
            strcmp(count->name + length, "_samples") == 0);
}

static const char *event_name(struct intern_table *strings, const char *type) {
    for (size_t index = 0; index < COUNT_OF(known_pairs); index++) {
        if (strcmp(type, known_pairs[index].amount) == 0) {
            return intern_string(strings, known_pairs[index].event);
        }
    }
    /* An export writes page-faults as page_faults. */
    char *dashed = memory_copy_string(type);
    for (char *next = dashed; (next = strchr(next, '_')) != NULL;) {
        *next = '-';
    }
    struct event parsed;
    const char *name = intern_string(strings, event_parse(dashed, &parsed) ? dashed : type);
    free(dashed);
    return name;
}

void pprof_types_survey(struct import *import, struct import_survey *survey,
                        const struct pprof_type *types, size_t count, const char *default_name) {
    bool has_default = false;
    for (const struct pprof_type *type = types; type < types + count; type++) {
        struct import_event event = {0};
        uint64_t scale;
        if (type + 1 < types + count && counts_for(type, type + 1)) {
            event.count_spelling = type++->name;
        }
        event.spelling = type->name;
        event.name = event_name(&import->builder->profile->strings, type->name);
        event.unit = pprof_types_unit(type->unit, &scale);
        if (!has_default) {
            survey->default_event = survey->events.count;
            has_default = default_name == event.spelling || default_name == event.count_spelling;
        }
        *ARRAY_APPEND(survey->events) = event;
    }
    import_settle_names(survey);
}
