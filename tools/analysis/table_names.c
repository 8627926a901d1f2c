/* Tells apart the rows of a table that share a name. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/table.h"
#include "tools/base/text.h"

/* A row with nine tenths of its name's weight keeps the name. Otherwise one stray sample in a
 * launcher's `main` would rename the program's. */
#define DOMINANT_SHARE 0.9

struct namesakes {
    size_t count;
    double weight;
};

/* The caller frees it. */
static char *qualified_name(const struct profile *profile, enum table_key key,
                            const struct table_row *row) {
    if (key == TABLE_BY_THREAD) {
        const struct profile_thread *thread = &profile->threads.items[row->subject];
        uint64_t pid = profile->processes.items[thread->process].pid;
        return memory_format("%s (%" PRIu64 ")", row->name,
                             thread->serial != 0 ? thread->tid : pid);
    }
    if (key == TABLE_BY_PROCESS) {
        return memory_format("%s (%" PRIu64 ")", row->name,
                             profile->processes.items[row->subject].pid);
    }
    if (key == TABLE_BY_MODULE && *profile->modules.items[row->subject].path != '\0') {
        const char *path = profile->modules.items[row->subject].path;
        return text_clean(path, strlen(path));
    }
    return memory_copy_string(key == TABLE_BY_FUNCTION
                                  ? profile_qualified_name(&profile->functions.items[row->subject])
                                  : row->name);
}

/* Numbers what is still alike, such as threads that had one tid in turn. Frees `name`. */
static const char *claim(struct table *table, struct intern_table *taken, struct map *repeats,
                         char *name) {
    size_t known = taken->entries.count;
    uint32_t id = intern_id(taken, name, strlen(name));
    while (taken->entries.count == known) {
        uint32_t number = map_intern(repeats, id, 0, 1) + 1;
        map_set(repeats, id, 0, number);
        free(name);
        name = memory_format("%s #%" PRIu32, taken->entries.items[id].text, number);
        intern_string(taken, name);
    }
    const char *kept = arena_copy(&table->names, name, strlen(name));
    free(name);
    return kept;
}

void table_name_uniquely(struct table *table, const struct profile *profile, enum table_key key) {
    struct table_row *rows = table->rows.items;
    struct namesakes *groups = memory_zeroed(table->rows.count, sizeof(*groups));
    struct intern_table names = {0};
    for (size_t index = 0; index < table->rows.count; index++) {
        uint32_t id = intern_id(&names, rows[index].name, strlen(rows[index].name));
        groups[id].count++;
        groups[id].weight += (double)rows[index].total.weight;
    }
    struct intern_table taken = {0};
    struct map repeats = {0};
    for (size_t index = 0; index < table->rows.count; index++) {
        struct table_row *row = &rows[index];
        const struct namesakes *group = &groups[intern_id(&names, row->name, strlen(row->name))];
        bool is_plain =
            group->count == 1 || (double)row->total.weight > DOMINANT_SHARE * group->weight;
        row->unique_name =
            claim(table, &taken, &repeats,
                  is_plain ? memory_copy_string(row->name) : qualified_name(profile, key, row));
    }
    map_free(&repeats);
    intern_free(&taken);
    intern_free(&names);
    free(groups);
}
