/* Makes events of a pprof file's sample types: the reverse of export/columns.h. A count and the
 * amount after it, such as alloc_objects and alloc_space, are one event. For reader/ only.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_PPROF_TYPES_H
#define XAGENT_TOOLS_READER_PPROF_TYPES_H

#include "tools/reader/import.h"

/* Both are clean, and interned in the profile. */
struct pprof_type {
    const char *name;
    const char *unit;
};

/* Takes at most IMPORT_MAX_EVENTS types. As in pprof, the last stands in for a missing default. */
void pprof_types_survey(struct import *import, struct import_survey *survey,
                        const struct pprof_type *types, size_t count, const char *default_name);

/* One of pprof's units is `scale` of the result. */
const struct unit_type *pprof_types_unit(const char *name, uint64_t *scale);

#endif
