/* Adds entries to a profile while it is loaded, each distinct one once. For reader/ only.
 * The builder owns its indexes; all that it adds belongs to the profile. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_BUILDER_H
#define XAGENT_TOOLS_PROFILE_BUILDER_H

#include "tools/profile/load_options.h"
#include "tools/profile/profile.h"

/* The parts so far of a thread's latest wait. */
struct open_wait {
    uint32_t stack;
    uint64_t ns; /* 0 once it has ended */
};

/* What a SCRIPT_CODE record says. */
struct script_code {
    uint32_t script;
    uint64_t table_kind; /* enum format_line_table */
    const uint8_t *table;
    size_t table_size;
};

struct partial_exports {
    uint8_t *bytes;
    size_t size;
};

struct builder {
    struct profile *profile;
    const struct load_options *options;
    struct map processes;                          /* by image */
    struct map threads;                            /* by process and serial */
    struct map module_ids;                         /* a process's own ids */
    ARRAY(struct partial_exports) partial_exports; /* by module */
    struct map event_ids; /* a process's own ids, to the profile's event_totals */
    struct map events;    /* by name, to the same */
    struct map locations;
    struct map stacks;
    struct map samples;
    struct map slices; /* by slice and sample, to the timeline */
    struct map shares; /* by cell and sample */
    struct map notes;
    struct intern_table modules; /* the id of a module's identity is its index */
    struct intern_table label_sets;
    struct intern_table scripts;        /* likewise */
    struct intern_table codes;          /* each is a struct script_code */
    struct intern_table line_tables;    /* that those point to */
    struct map code_ids;                /* a process's own ids, to `codes` */
    struct map code_locations;          /* by code and position */
    ARRAY(struct open_wait) open_waits; /* by thread */
    uint64_t weight_read;               /* before filters */
    size_t warnings_shown;
    bool has_seen_samples; /* of any event, before filters */
    bool is_for_set;       /* the other events are read too, so no process is left out */
};

void builder_start(struct builder *builder, struct profile *profile,
                   const struct load_options *options);
/* Frees the indexes. Only builder_text and the notes work afterwards. */
void builder_end_reading(struct builder *builder);
void builder_free(struct builder *builder);

/* Cleans and interns. */
const char *builder_text(struct builder *builder, const void *bytes, size_t size);

/* These give the index of the entry, which they add if it is new. */
uint32_t builder_process(struct builder *builder, uint64_t image);
uint32_t builder_event(struct builder *builder, const char *name, const struct unit_type *unit);
uint32_t builder_thread(struct builder *builder, uint32_t process, uint64_t serial);
uint32_t builder_module(struct builder *builder, const struct profile_module *module);
/* The strings of `script` are interned in the profile. */
uint32_t builder_script(struct builder *builder, const struct profile_script *script);
/* The first call of this or builder_script adds the scripts that have roles. */
uint32_t builder_script_module(struct builder *builder);
uint32_t builder_location(struct builder *builder, uint32_t module, uint64_t address);
uint32_t builder_mark_location(struct builder *builder, enum profile_mark mark);
uint32_t builder_stack(struct builder *builder, uint32_t parent, uint32_t location);
uint32_t builder_mark(struct builder *builder, uint32_t parent, enum profile_mark mark);
/* The stack that a walk which ended for this reason starts from. */
uint32_t builder_root(struct builder *builder, enum format_stop stop);
/* Sorts `labels`, whose strings come from builder_text. Of equal keys the last counts. */
uint32_t builder_label_set(struct builder *builder, struct profile_label *labels, size_t count);
/* The set that has the labels of `set`, and this title from builder_text. */
uint32_t builder_titled_set(struct builder *builder, uint32_t set, const char *title);
/* Adds the count and weight to those of the equal sample. */
uint32_t builder_sample(struct builder *builder, const struct profile_sample *sample);

/* Counts weight towards the limit on a profile's total; false if it would pass it. */
bool builder_admit_weight(struct builder *builder, uint64_t weight);

/* `text` comes from builder_text. Returns whether it is new. */
bool builder_note(struct builder *builder, const struct profile_note *note);
/* Adds a note and shows it on stderr. */
__attribute__((format(printf, 3, 4))) void
builder_warn(struct builder *builder, enum profile_note_source source, const char *format, ...);

#endif
