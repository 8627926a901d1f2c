/* A row for each lock, with those who waited for it and those who held it. The two profiles come
 * from one set, and must outlive the table. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_LOCK_TABLE_H
#define XAGENT_TOOLS_ANALYSIS_LOCK_TABLE_H

#include "tools/profile/own_code.h"

/* A function and line at which a lock was asked for, or let go. */
struct lock_site {
    const char *function;
    char *place; /* "cache.cc:41", a module's name, or empty */
    uint64_t weight;
    double times; /* waits or holds */
};

struct lock_side {
    struct profile_sample sum;
    ARRAY(struct lock_site) sites; /* heaviest first */
};

struct lock_row {
    uint32_t lock;
    char *name;
    struct lock_side sides[FORMAT_LOCK_HOLDER + 1]; /* by enum format_lock_role */
};

struct lock_table {
    const struct profile *profiles[FORMAT_LOCK_HOLDER + 1];
    ARRAY(struct lock_row) rows; /* the most waited for first */
};

void lock_table_build(struct lock_table *table, const struct profile *waiters,
                      const struct profile *holders);
void lock_table_free(struct lock_table *table);

/* Where a sample's stack ends, without its weight. The caller frees `place`. */
struct lock_site lock_table_site(const struct profile *profile, uint32_t sample);

#endif
