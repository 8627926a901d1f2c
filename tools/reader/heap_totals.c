#include "tools/reader/heap_totals.h"

#include <stdlib.h>
#include <sys/param.h>

#include "tools/base/units.h"
#include "tools/profile/filter.h"

/* A process that was killed held its memory for as long as it is known to have lived. */
static uint64_t find_end(const struct heap *heap, struct builder *builder,
                         struct presences *presences, uint32_t index) {
    const struct profile *profile = builder->profile;
    const struct profile_process *process = &profile->processes.items[index];
    uint64_t last_ns = heap->processes.items[index].last_ns;
    if (process->end_real_ns > profile->start_real_ns) {
        return MAX(last_ns, process->end_real_ns - profile->start_real_ns);
    }
    if (!process->unfinished) {
        return PROFILE_NEVER;
    }
    return MAX(last_ns, profile_time_ns(profile, index, presences_last_us(presences, index)));
}

/* A process's memory goes when it does. But what a run leaves as it ends is what it leaked. */
static void end_shares(const struct heap *heap, struct builder *builder,
                       struct presences *presences) {
    const struct profile *profile = builder->profile;
    bool goes_on = false;
    for (size_t index = 0; index < profile->processes.count; index++) {
        goes_on |= profile->processes.items[index].goes_on;
    }
    for (uint32_t index = 0; index < heap->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        uint64_t end_ns = find_end(heap, builder, presences, index);
        bool has_ended = end_ns != PROFILE_NEVER && (!process->unfinished || process->was_killed);
        if (has_ended &&
            (goes_on || process->ended_in_exec || end_ns + UNITS_NS_PER_SECOND < heap->last_ns)) {
            heap_end_shares(&heap->processes.items[index], builder, end_ns);
        }
    }
}

/* The first image of a pid was forked, and its resident memory holds its parent's heap too. */
static uint64_t *find_explained(const struct heap *heap, const struct profile *profile) {
    uint64_t *explained = memory_zeroed(heap->processes.count, sizeof(*explained));
    struct map latest = {0};
    for (size_t index = 0; index < heap->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        uint32_t parent = map_find(&latest, process->parent_pid, 0);
        bool is_forked = parent != MAP_ABSENT && map_find(&latest, process->pid, 0) == MAP_ABSENT &&
                         profile->processes.items[parent].name == process->name;
        explained[index] =
            heap->processes.items[index].most_bytes + (is_forked ? explained[parent] : 0);
        map_set(&latest, process->pid, 0, index);
    }
    map_free(&latest);
    return explained;
}

static void add_up_processes(struct heap *heap, struct builder *builder) {
    struct profile *profile = builder->profile;
    uint64_t *explained = find_explained(heap, profile);
    double resident = 0;
    double unexplained = 0;
    for (uint32_t index = 0; index < heap->processes.count; index++) {
        const struct heap_process *own = &heap->processes.items[index];
        if (!filter_keeps_process(&builder->options->filter, &profile->processes.items[index])) {
            curves_clear(&heap->live, index);
            curves_clear(&heap->resident, index);
            continue;
        }
        profile->heap.live_bytes += own->live_bytes;
        profile->heap.all_live_bytes += own->all_live_bytes;
        resident += (double)own->most_resident;
        unexplained += (double)(own->most_anonymous - MIN(own->most_anonymous, explained[index]));
    }
    profile->heap.unexplained_share = resident > 0 ? unexplained / resident : 0;
    free(explained);
}

static struct profile_level find_late_peak(const struct heap *heap,
                                           const struct profile_levels *levels) {
    uint64_t late_ns = heap->last_ns - (heap->last_ns - heap->first_ns) / 4;
    struct profile_level top = {0};
    for (size_t next = 1; next < levels->count; next++) {
        struct profile_level held = {levels->items[next].time_ns, levels->items[next - 1].bytes};
        if (held.time_ns >= late_ns && held.bytes >= top.bytes) {
            top = held;
        }
    }
    return top;
}

/* Returns the step of each process at the peak. */
static uint64_t *add_up(struct heap *heap, struct builder *builder) {
    struct profile *profile = builder->profile;
    const struct profile_filter *filter = &builder->options->filter;
    bool keeps_curves = heap_keeps_timeline(builder);
    uint64_t *steps = memory_zeroed(profile->processes.count, sizeof(*steps));
    add_up_processes(heap, builder);
    struct profile_levels levels = {0};
    profile->heap.peak = curves_sum(&heap->live, &levels, steps);
    profile->heap.late_peak = find_late_peak(heap, &levels);
    if (keeps_curves) {
        profile->heap.live_curve = levels;
    } else {
        free(levels.items);
    }
    profile->heap.resident =
        curves_sum(&heap->resident, keeps_curves ? &profile->heap.resident_curve : NULL, NULL);
    profile->heap.from_ns = filter->from_ns;
    profile->heap.until_ns = filter->until_ns > 0 ? filter->until_ns : PROFILE_NEVER;
    profile->first_ns = heap->first_ns;
    profile->last_ns = heap->last_ns;
    return steps;
}

static void complete_samples(const struct heap *heap, struct builder *builder) {
    struct profile *profile = builder->profile;
    for (size_t index = 0; index < profile->timeline.count; index++) {
        struct profile_moment *moment = &profile->timeline.items[index];
        moment->time_ns = MIN(MAX(moment->time_ns, profile->first_ns), profile->last_ns);
    }
    if (heap->doubtful_bytes > 0) {
        builder_warn(builder, PROFILE_NOTE_READER,
                     "%s of the %s heap may have been freed in a part of the recording that is "
                     "damaged or missing, so it need not be a leak. Blocks that were allocated "
                     "after that part are not affected; --time selects them.",
                     units_bytes(heap->doubtful_bytes).text, profile->event);
    }
}

bool heap_totals_finish(struct heap *heap, struct builder *builder, struct presences *presences) {
    if (builder->options->cell_ns > 0) {
        end_shares(heap, builder, presences);
    }
    for (uint32_t index = 0; index < heap->processes.count; index++) {
        uint64_t end_ns = find_end(heap, builder, presences, index);
        if (heap->processes.items[index].has_records && end_ns != PROFILE_NEVER &&
            builder->options->filter.until_byte == 0) {
            heap_end_process(heap, builder, index, end_ns);
        }
    }
    heap_settle_blocks(heap, builder);
    if (heap->peak_steps == NULL) {
        uint64_t *steps = add_up(heap, builder);
        if (builder->profile->event_type.view == EVENT_VIEW_PEAK) {
            heap_free(heap);
            heap->peak_steps = steps;
            return true;
        }
        free(steps);
    }
    complete_samples(heap, builder);
    return false;
}
