#include "tools/analysis/lock_table.h"

#include <stdlib.h>
#include <string.h>

#include "tools/analysis/lock_findings.h"
#include "tools/base/map.h"

static const struct profile_frame *leaf_frame(const struct profile *profile, uint32_t sample) {
    return profile_stack_location(profile, profile->samples.items[sample].stack)->frames;
}

struct lock_site lock_table_site(const struct profile *profile, uint32_t sample) {
    const struct own_site site = {.stack = profile->samples.items[sample].stack,
                                  .frame = leaf_frame(profile, sample)};
    return (struct lock_site){.function = profile->functions.items[site.frame->function].name,
                              .place =
                                  own_code_place(&(struct own_code){.profile = profile}, &site)};
}

static void add_side(struct lock_table *table, struct map *rows, enum format_lock_role role) {
    const struct profile *profile = table->profiles[role];
    struct map sites = {0};
    for (uint32_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        const struct profile_frame *frame = leaf_frame(profile, index);
        uint32_t row = map_intern(rows, sample->lock, 0, table->rows.count);
        if (row == table->rows.count) {
            ARRAY_APPEND(table->rows)->lock = sample->lock;
        }
        struct lock_side *side = &table->rows.items[row].sides[role];
        uint32_t site = map_intern(&sites, row, (uint64_t)frame->function << 32 | frame->line,
                                   side->sites.count);
        if (site == side->sites.count) {
            *ARRAY_APPEND(side->sites) = lock_table_site(profile, index);
        }
        side->sites.items[site].weight += sample->weight;
        side->sites.items[site].times += sample->estimate.blocks;
        profile_sample_add(&side->sum, sample);
    }
    map_free(&sites);
}

static int descending(uint64_t left, uint64_t right) {
    return (left < right) - (left > right);
}

static int compare_sites(const void *left_pointer, const void *right_pointer) {
    const struct lock_site *left = left_pointer;
    const struct lock_site *right = right_pointer;
    int order = descending(left->weight, right->weight);
    order = order != 0 ? order : strcmp(left->function, right->function);
    return order != 0 ? order : strcmp(left->place, right->place);
}

static int compare_rows(const void *left_pointer, const void *right_pointer) {
    const struct lock_row *left = left_pointer;
    const struct lock_row *right = right_pointer;
    int order = 0;
    for (size_t role = 0; role < COUNT_OF(left->sides) && order == 0; role++) {
        order = descending(left->sides[role].sum.weight, right->sides[role].sum.weight);
    }
    return order != 0 ? order : descending(right->lock, left->lock);
}

/* An address alone tells the reader nothing, and differs from run to run. */
static char *name_row(const struct profile *waiters, uint32_t index) {
    const struct profile_lock *lock = &waiters->locks.items[index];
    char *name = lock_name(waiters, index);
    if (lock->name != NULL || lock->first_sample == PROFILE_NONE) {
        return name;
    }
    struct lock_site first = lock_table_site(waiters, lock->first_sample);
    char *longer = memory_format(*first.place != '\0' ? "%s, first contended in %s (%s)"
                                                      : "%s, first contended in %s%s",
                                 name, first.function, first.place);
    free(first.place);
    free(name);
    return longer;
}

void lock_table_build(struct lock_table *table, const struct profile *waiters,
                      const struct profile *holders) {
    *table = (struct lock_table){.profiles = {waiters, holders}};
    struct map rows = {0};
    add_side(table, &rows, FORMAT_LOCK_WAITER);
    add_side(table, &rows, FORMAT_LOCK_HOLDER);
    map_free(&rows);
    for (size_t index = 0; index < table->rows.count; index++) {
        struct lock_row *row = &table->rows.items[index];
        row->name = name_row(waiters, row->lock);
        for (struct lock_side *side = row->sides; side < row->sides + COUNT_OF(row->sides);
             side++) {
            if (side->sites.count > 1) {
                qsort(side->sites.items, side->sites.count, sizeof(struct lock_site),
                      compare_sites);
            }
        }
    }
    if (table->rows.count > 1) {
        qsort(table->rows.items, table->rows.count, sizeof(struct lock_row), compare_rows);
    }
}

void lock_table_free(struct lock_table *table) {
    for (size_t index = 0; index < table->rows.count; index++) {
        struct lock_row *row = &table->rows.items[index];
        for (struct lock_side *side = row->sides; side < row->sides + COUNT_OF(row->sides);
             side++) {
            for (size_t site = 0; site < side->sites.count; site++) {
                free(side->sites.items[site].place);
            }
            free(side->sites.items);
        }
        free(row->name);
    }
    free(table->rows.items);
}
