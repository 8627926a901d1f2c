#include "tools/push/windows.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tools/profile/shares.h"

static int compare_shares(const void *left_pointer, const void *right_pointer) {
    const struct profile_share *left = left_pointer;
    const struct profile_share *right = right_pointer;
    if (left->cell != right->cell) {
        return left->cell < right->cell ? -1 : 1;
    }
    return (left->sample > right->sample) - (left->sample < right->sample);
}

void windows_start(struct windows *windows, struct profile *profile) {
    const struct profile_cells *cells = &profile->cells;
    *windows = (struct windows){.current = *profile, .whole = profile};
    if (cells->length_ns == 0) {
        windows->is_done = profile->samples.count == 0;
        return;
    }
    windows->current.samples = (__typeof__(profile->samples)){0};
    windows->is_done = cells->until_ns == 0 || profile->shares.count == 0;
    if (windows->is_done) {
        return;
    }
    qsort(profile->shares.items, profile->shares.count, sizeof(struct profile_share),
          compare_shares);
    uint64_t half_ns = cells->length_ns / 2;
    windows->first_cell = shares_cell(cells, cells->from_ns + half_ns);
    windows->last_cell =
        MAX(shares_cell(cells, cells->until_ns + half_ns) - 1, windows->first_cell);
    windows->next_cell = profile->shares.items[0].cell;
}

static void add_to_window(struct windows *windows, uint32_t sample, struct profile_amount amount) {
    struct profile *window = &windows->current;
    if (amount.weight == 0 && amount.count == 0) {
        return;
    }
    uint32_t place = map_intern(&windows->sample_places, sample, 0, window->samples.count);
    if (place == window->samples.count) {
        const struct profile_sample *whole = &windows->whole->samples.items[sample];
        *ARRAY_APPEND(window->samples) = (struct profile_sample){
            whole->stack, whole->thread, whole->labels, .lock = whole->lock};
    }
    struct profile_sample *part = &window->samples.items[place];
    part->weight += amount.weight;
    part->estimate.blocks += amount.count;
    window->total += amount.weight;
    window->sample_count -= part->count;
    part->count = (uint64_t)round(part->estimate.blocks);
    window->sample_count += part->count;
}

static void take_step(struct windows *windows, const struct profile_share *share) {
    uint32_t place = map_intern(&windows->level_places, share->sample, 0, windows->levels.count);
    if (place == windows->levels.count) {
        ARRAY_APPEND(windows->levels)->sample = share->sample;
    }
    struct window_level *level = &windows->levels.items[place];
    level->amount.weight += share->step.weight;
    level->amount.count += share->step.count;
    /* Fractions that were added and taken off again need not leave exactly 0. */
    if (level->amount.weight == 0 && round(level->amount.count) == 0) {
        *level = windows->levels.items[--windows->levels.count];
        map_set(&windows->level_places, level->sample, 0, place);
        map_remove(&windows->level_places, share->sample, 0);
    }
}

static void add_levels(struct windows *windows) {
    for (size_t index = 0; index < windows->levels.count; index++) {
        add_to_window(windows, windows->levels.items[index].sample,
                      windows->levels.items[index].amount);
    }
}

/* Takes the shares up to this cell. */
static void take_shares(struct windows *windows, uint64_t cell) {
    const struct profile *whole = windows->whole;
    for (; windows->next_share < whole->shares.count &&
           whole->shares.items[windows->next_share].cell <= cell;
         windows->next_share++) {
        const struct profile_share *share = &whole->shares.items[windows->next_share];
        add_to_window(windows, share->sample, share->amount);
        take_step(windows, share);
    }
}

/* Steps over the cells in which nothing happens. */
static uint64_t find_next_cell(const struct windows *windows, uint64_t cell) {
    const struct profile *whole = windows->whole;
    return windows->levels.count > 0 || windows->next_share == whole->shares.count
               ? cell + 1
               : whole->shares.items[windows->next_share].cell;
}

static void cut_window(struct windows *windows) {
    const struct profile_cells *cells = &windows->whole->cells;
    struct profile *window = &windows->current;
    uint64_t cell = MIN(MAX(windows->next_cell, windows->first_cell), windows->last_cell);
    bool is_last = cell == windows->last_cell;
    window->samples.count = window->total = window->sample_count = 0;
    map_free(&windows->sample_places);
    /* The cells that join a window are at its ends. They hold no whole cell of a wait, as they are
     * not covered whole, so the levels count once. */
    bool is_snapshot = window->event_type.view == EVENT_VIEW_LIVE;
    take_shares(windows, is_last && is_snapshot ? UINT64_MAX : cell);
    add_levels(windows);
    take_shares(windows, is_last ? UINT64_MAX : cell);
    window->first_ns =
        cell == windows->first_cell ? cells->from_ns : shares_cell_start(cells, cell);
    window->last_ns = is_last ? cells->until_ns - 1 : shares_cell_start(cells, cell + 1);
    windows->number = (uint32_t)(cell - windows->first_cell + 1);
    windows->next_cell = find_next_cell(windows, cell);
    windows->is_done = is_last || (windows->levels.count == 0 &&
                                   windows->next_share == windows->whole->shares.count);
}

bool windows_next(struct windows *windows) {
    while (!windows->is_done) {
        if (windows->whole->cells.length_ns > 0) {
            cut_window(windows);
        } else {
            windows->is_done = true;
        }
        if (windows->current.samples.count > 0) {
            return true;
        }
    }
    return false;
}

void windows_free(struct windows *windows) {
    if (windows->whole->cells.length_ns > 0) {
        free(windows->current.samples.items);
    }
    free(windows->levels.items);
    map_free(&windows->level_places);
    map_free(&windows->sample_places);
}
