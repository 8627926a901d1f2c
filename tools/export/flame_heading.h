/* The words around a flame graph: its title, the facts of the recording, and its warnings. A
 * heading starts as {0}, and owns its strings until flame_heading_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_FLAME_HEADING_H
#define XAGENT_TOOLS_EXPORT_FLAME_HEADING_H

#include "tools/profile/profile.h"

struct flame_fact {
    const char *title;
    char *text;
};

struct flame_note {
    char *text;
    bool is_warning;
};

struct flame_heading {
    char *title;
    char *subtitle;
    char *why_empty; /* NULL if there are samples */
    char *event;     /* NULL in a comparison */
    bool is_peak;
    bool is_blocked; /* all of its time is, though no mark says so */
    const struct unit_type *unit;
    ARRAY(struct flame_fact) facts;
    ARRAY(struct flame_note) notes;
};

void flame_heading_describe(struct flame_heading *heading, const struct profile *profile);

__attribute__((format(printf, 3, 4))) void
flame_heading_fact(struct flame_heading *heading, const char *title, const char *format, ...);
__attribute__((format(printf, 3, 4))) void
flame_heading_note(struct flame_heading *heading, bool is_warning, const char *format, ...);

void flame_heading_free(struct flame_heading *heading);

#endif
