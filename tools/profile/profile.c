#include "tools/profile/profile.h"

#include <stdlib.h>
#include <string.h>

void profile_free(struct profile *profile) {
    free(profile->events.items);
    free(profile->samples.items);
    free(profile->stacks.items);
    free(profile->locations.items);
    free(profile->functions.items);
    free(profile->modules.items);
    free(profile->scripts.items);
    free(profile->threads.items);
    free(profile->processes.items);
    free(profile->label_sets.items);
    free(profile->timeline.items);
    free(profile->shares.items);
    free(profile->blocks.items);
    free(profile->heap.live_curve.items);
    free(profile->heap.resident_curve.items);
    free(profile->locks.items);
    free(profile->stuck.items);
    free(profile->notes.items);
    free(profile->commands.items);
    free(profile->inputs.items);
    free(profile->packed.items);
    free(profile->throttlings.items);
    free(profile->event_totals.items);
    intern_free(&profile->strings);
    arena_free(&profile->arena);
    *profile = (struct profile){0};
}

struct profile_event_total profile_event_total(const struct profile *profile, const char *name) {
    for (size_t index = 0; index < profile->event_totals.count; index++) {
        if (profile->event_totals.items[index].name == name) {
            return profile->event_totals.items[index];
        }
    }
    return (struct profile_event_total){.name = name, .unit = &unit_events};
}

void profile_waits_add(struct profile_waits *sum, const struct profile_waits *part) {
    sum->ns += part->ns;
    sum->count += part->count;
    sum->longest_ns = part->longest_ns > sum->longest_ns ? part->longest_ns : sum->longest_ns;
    sum->is_estimate |= part->is_estimate;
}

void profile_estimate_add(struct profile_estimate *sum, const struct profile_estimate *part) {
    sum->variance += part->variance;
    sum->blocks += part->blocks;
    sum->young_blocks += part->young_blocks;
    sum->log_sizes += part->log_sizes;
}

void profile_sample_add(struct profile_sample *sum, const struct profile_sample *part) {
    sum->count += part->count;
    sum->weight += part->weight;
    sum->longest_ns = part->longest_ns > sum->longest_ns ? part->longest_ns : sum->longest_ns;
    profile_estimate_add(&sum->estimate, &part->estimate);
    profile_waits_add(&sum->waits, &part->waits);
}

uint64_t profile_round_count(double count, uint32_t sample) {
    double offset = (double)(uint16_t)(sample * 40503U + 32768U) / 65536;
    return (uint64_t)(count + offset);
}

uint64_t profile_time_ns(const struct profile *profile, uint32_t process, uint64_t time_us) {
    uint64_t start = profile->processes.items[process].start_real_ns;
    uint64_t offset = start > profile->start_real_ns ? start - profile->start_real_ns : 0;
    return offset + time_us * UNITS_NS_PER_US;
}

void profile_set_unit(struct profile *profile, const struct unit_type *unit) {
    profile->recorded_unit = unit;
    profile->unit = profile->is_counted ? &unit_count : unit;
}

const char *profile_mark_name(enum profile_mark mark) {
    static const char *const names[PROFILE_MARK_COUNT] = {
        [PROFILE_MARK_NONE] = "",
        [PROFILE_MARK_TRUNCATED] = "[truncated]",
        [PROFILE_MARK_KERNEL] = "[kernel]",
        [PROFILE_MARK_OFF_CPU] = "[off-cpu]",
        [PROFILE_MARK_READY] = "[ready]",
        [PROFILE_MARK_UNSAMPLED] = "[unsampled]",
        [PROFILE_MARK_UNKNOWN] = "[unknown]",
        [PROFILE_MARK_MAPPING] = "[mmap]",
        [PROFILE_MARK_STILL_HELD] = "[still held]",
    };
    return names[mark];
}

enum profile_mark profile_mark_named(const char *name) {
    for (enum profile_mark mark = PROFILE_MARK_NONE + 1; mark < PROFILE_MARK_COUNT; mark++) {
        if (name[0] == '[' && strcmp(name, profile_mark_name(mark)) == 0) {
            return mark;
        }
    }
    return PROFILE_MARK_NONE;
}

const char *profile_clock_name(uint64_t clock) {
    static const char *const names[] = {
        [FORMAT_CLOCK_NONE] = "none",
        [FORMAT_CLOCK_PERF] = "perf",
        [FORMAT_CLOCK_TIMER] = "timer",
        [FORMAT_CLOCK_HRTIMER] = "hrtimer",
    };
    return clock < COUNT_OF(names) ? names[clock] : "unknown";
}

const char *profile_unwind_name(uint64_t unwind) {
    static const char *const names[] = {
        [FORMAT_UNWIND_AUTO] = "auto",
        [FORMAT_UNWIND_FP] = "fp",
        [FORMAT_UNWIND_DWARF] = "dwarf",
        [FORMAT_UNWIND_LBR] = "lbr",
    };
    return unwind < COUNT_OF(names) ? names[unwind] : "unknown";
}
