/* What the readers of other tools' profiles share: they hand over names and figures, and this
 * enters them in a profile within the limits below. For reader/ only. Not signal-safe.
 *
 * A file is read twice, like a recording: a survey finds its events, and the second pass takes the
 * samples of the chosen one. */
#ifndef XAGENT_TOOLS_READER_IMPORT_H
#define XAGENT_TOOLS_READER_IMPORT_H

#include "tools/profile/builder.h"
#include "tools/symbols/context.h"

enum {
    IMPORT_MAX_EVENTS = 64,
    IMPORT_MAX_DEPTH = UINT16_MAX - 1,
    IMPORT_MAX_NAME_SIZE = 64 << 10,
};

/* The names are interned in the profile. */
struct import_event {
    const char *name;           /* as xagent calls it */
    const char *spelling;       /* as the file does */
    const char *count_spelling; /* pprof's sample type for its counts; NULL if there is none */
    const struct unit_type *unit;
};

struct import_survey {
    ARRAY(struct import_event) events;
    size_t default_event;
    bool has_times;
    uint64_t start_ns; /* on the file's own clock */
};

/* Starts as {.builder = builder}. */
struct import {
    struct builder *builder;
    bool has_times;    /* every file has */
    uint64_t start_ns; /* the earliest of all files */
    /* Why the last file is refused; NULL if it is not. Once it is set, results are meaningless. */
    const char *problem;

    struct intern_table locations;
    ARRAY(uint32_t) location_indexes; /* by id in `locations` */
    struct intern_table owners;
    struct symbol_context names;
    uint64_t frames;
    uint64_t name_bytes;
};

/* Keeps the first problem. Returns false. */
bool import_refuse(struct import *import, const char *problem);

/* Interned in the profile, and raw. */
const char *import_string(struct import *import, const void *bytes, size_t size);

/* Where two events have come to one name, both get their spellings back. */
void import_settle_names(struct import_survey *survey);
/* NULL if the file lacks the profile's event. */
const struct import_event *import_chosen_event(const struct import *import,
                                               const struct import_survey *survey);

/* These give an index in the profile. Their strings come from import_string. */
uint32_t import_module(struct import *import, const char *path, struct profile_module module);
uint32_t import_process(struct import *import, uint64_t pid, const char *name);
/* Without a name, it is the process's time that no thread accounts for. */
uint32_t import_thread(struct import *import, uint32_t process, uint64_t tid, const char *name);
/* The frames are an inline chain, innermost first, and may be none. Only their names, files and
 * lines count, and any of those may be missing. */
uint32_t import_location(struct import *import, uint32_t module, uint64_t address,
                         const struct symbol_frame *frames, size_t count);
/* The locations are innermost first, and may be none. */
uint32_t import_stack(struct import *import, const uint32_t *locations, size_t count);

/* Whether a sample at this time, after `start_ns`, passes the filter. */
bool import_is_in_range(const struct import *import, uint64_t time_ns);
/* Counts a sample for its thread, whatever the filters. Under --count it weighs `counted` from
 * then on. False if the sums grow too large. */
bool import_tally(struct import *import, struct profile_sample *sample, uint64_t counted);

void import_free(struct import *import);

#endif
