/* Self and total weight by function, line, file, module, thread, process, program, command or
 * label. A table owns its rows until table_free, and must not outlive its profile. Not signal-safe.
 */
#ifndef XAGENT_TOOLS_ANALYSIS_TABLE_H
#define XAGENT_TOOLS_ANALYSIS_TABLE_H

#include "tools/profile/profile.h"

enum table_key {
    TABLE_BY_FUNCTION,
    TABLE_BY_LINE,
    TABLE_BY_FILE,
    TABLE_BY_MODULE,
    TABLE_BY_THREAD,
    TABLE_BY_PROCESS,
    TABLE_BY_PROGRAM,
    TABLE_BY_COMMAND,
    TABLE_BY_LABEL,
    TABLE_BY_LOCK, /* not for table_build: see lock_table.h */
    TABLE_KEY_COUNT,
};

/* "function", "line" and so on. */
extern const char *const table_key_names[TABLE_KEY_COUNT + 1]; /* ends with NULL */

struct table_amount {
    uint64_t weight;
    uint64_t samples;
    struct profile_estimate estimate;
};

struct table_row {
    const char *name;        /* clean; not unique, as two functions or threads may share one */
    const char *unique_name; /* NULL before table_name_uniquely */
    /* By thread, process or module, that entry's index. By function, line or file, the function's:
     * of several on one line, the first. By program or command, the first process. By label,
     * PROFILE_NONE. */
    uint32_t subject;
    uint32_t processes; /* how many; only by program and by command */
    uint32_t order;     /* of arrival; it settles ties */
    bool inlined;       /* some of it was in inlined code; only by function and by line */
    struct table_amount self;
    struct table_amount total; /* a stack counts once, however often it holds the row */
};

struct table {
    ARRAY(struct table_row) rows; /* by self weight, then total, then name */
    struct arena names;
};

/* By label, a sample counts in the row of each of its labels. */
void table_build(struct table *table, const struct profile *profile, enum table_key key);
/* A row for each value of one label, and one for the samples that lack it. */
void table_build_by_label(struct table *table, const struct profile *profile, const char *label);
/* Adds a qualifier, a tid, a pid or a path to the names that rows share. */
void table_name_uniquely(struct table *table, const struct profile *profile, enum table_key key);
void table_sort_by_total(struct table *table);
void table_free(struct table *table);

#endif
