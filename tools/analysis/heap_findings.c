#include "tools/analysis/heap_findings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "agent/shared/piece_name.h"
#include "tools/analysis/estimate.h"

/* Any program has some megabytes of stacks, data and relocations, and the agent has its own. */
#define NOTABLE_UNEXPLAINED_SHARE 0.5
#define NOTABLE_UNEXPLAINED_BYTES (32 << 20)
#define ROUGH_MARGIN 0.1
#define NOTABLE_FALL_BYTES (1 << 20)
#define NOTABLE_INTERVAL_GROWTH 1.1

static bool lacks_earlier_pieces(const struct profile *profile) {
    bool lacks = false;
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        lacks |= process->epochs_read < process->epochs_begun;
    }
    /* A piece may hold only processes that began in it. */
    for (size_t index = 0; index < profile->inputs.count; index++) {
        const char *path = profile->inputs.items[index];
        struct piece_name name = piece_name_parse(path, strlen(path));
        lacks |= name.is_padded && name.number > profile->inputs.count;
    }
    return lacks;
}

static bool ends_before_pieces(const struct profile *profile) {
    return profile->heap.until_ns != PROFILE_NEVER && profile->last_ns == 0 &&
           profile->heap.peak.bytes == 0 && lacks_earlier_pieces(profile);
}

static char *describe_live(const struct profile_heap *heap) {
    if (heap->from_ns == 0) {
        return memory_format("Live %s,", units_bytes(heap->live_bytes).text);
    }
    return memory_format("Live %s allocated after %s, and %s in all;",
                         units_bytes(heap->live_bytes).text, units_duration(heap->from_ns).text,
                         units_bytes(heap->all_live_bytes).text);
}

char *heap_describe_sizes(const struct profile *profile) {
    const struct profile_heap *heap = &profile->heap;
    char *resident =
        heap->resident.bytes == 0
            ? memory_copy_string("no reading of resident memory")
            : memory_format("resident up to %s, %.0f%% unexplained",
                            units_bytes(heap->resident.bytes).text, 100 * heap->unexplained_share);
    char *live = describe_live(heap);
    char *text =
        ends_before_pieces(profile)
            ? memory_format("%s peak unknown; %s", live, resident)
            : memory_format("%s peak %s at %s; %s", live, units_bytes(heap->peak.bytes).text,
                            units_duration(heap->peak.time_ns).text, resident);
    free(live);
    free(resident);
    return text;
}

static double relative_margin(const struct summary *summary, const struct profile *profile) {
    return estimate_margin(&summary->estimate) / fmax(1, (double)profile->total);
}

uint64_t heap_largest_interval(const struct summary *summary, const struct profile *profile) {
    uint64_t largest = profile->heap.largest_interval;
    return (double)largest >= NOTABLE_INTERVAL_GROWTH * (double)summary->period ? largest
                                                                                : summary->period;
}

static char *describe_interval(const struct summary *summary, const struct profile *profile) {
    uint64_t largest = heap_largest_interval(summary, profile);
    if (summary->period == 0) {
        return memory_copy_string("Not every call was recorded");
    }
    if (largest == summary->period) {
        return memory_format("One sample in %s", units_bytes(largest).text);
    }
    return memory_format("One sample in %s to %s", units_bytes(summary->period).text,
                         units_bytes(largest).text);
}

char *heap_describe_sampling(const struct summary *summary, const struct profile *profile) {
    if (summary->is_exact) {
        return memory_copy_string("Every call was recorded, so the figures are exact");
    }
    char *interval = describe_interval(summary, profile);
    char *text = profile->total == 0
                     ? memory_copy_string(interval)
                     : memory_format("%s; the total is within +-%.1f%% (95%% confidence)", interval,
                                     100 * relative_margin(summary, profile));
    free(interval);
    return text;
}

bool heap_was_sampled(const struct profile *profile) {
    return profile->event_type.is_heap &&
           (profile_event_total(profile, profile->recorded_event).samples > 0 ||
            profile->heap.peak.bytes > 0);
}

bool heap_fell_at_exit(const struct profile *profile) {
    const struct profile_heap *heap = &profile->heap;
    bool has_exit = false;
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        has_exit |= !process->unfinished && !process->goes_on && !process->ended_in_exec;
    }
    return has_exit && profile->event_type.view == EVENT_VIEW_LIVE &&
           heap->until_ns == PROFILE_NEVER &&
           heap->late_peak.bytes >=
               MAX(2 * heap->all_live_bytes, heap->all_live_bytes + NOTABLE_FALL_BYTES);
}

static const char *why_none_is_shown(const struct summary *summary, const struct profile *profile) {
    if (profile->event_type.view == EVENT_VIEW_SAMPLES) {
        return "No allocation was sampled in this part of the run. --event live shows the blocks "
               "that were allocated earlier.";
    }
    if (heap_fell_at_exit(profile) && profile->heap.live_bytes == 0) {
        return "Nothing is live at the end, as the program freed its heap before it exited.";
    }
    if (profile->is_filtered) {
        return "No sampled block is live within the filters. `xagent info` lists the processes' "
               "threads and the time span.";
    }
    if (lacks_earlier_pieces(profile)) {
        return "Nothing is live in the processes that wrote to these pieces.";
    }
    return summary->is_exact ? "Nothing is live: every block was freed." : summary->none_is_live;
}

const char *heap_why_empty(const struct summary *summary, const struct profile *profile) {
    if (heap_was_sampled(profile)) {
        return why_none_is_shown(summary, profile);
    }
    if (summary->lacks_pieces || summary->threads == 0) {
        return NULL;
    }
    return summary->is_exact
               ? "No samples: no call reached the agent. The program allocated nothing while it "
                 "was recorded, or has an allocator of its own; `xagent doctor PROGRAM` tells."
               : "No samples: the program allocated too little while it was recorded, or has an "
                 "allocator of its own. --alloc-interval 0 records every call, and `xagent doctor "
                 "PROGRAM` tells whether its calls can be seen.";
}

void heap_prepare_summary(struct summary *summary, const struct profile *profile) {
    summary->is_exact = summary->period == 0 && summary->estimate.variance == 0;
    summary->none_is_live = memory_format(
        "Nothing is live: every sampled block was freed. The interval was up to %s, and a leak "
        "of a few times that can be missed; --alloc-interval 0 records every call.",
        units_bytes(heap_largest_interval(summary, profile)).text);
}

static void find_fall_at_exit(struct summary *summary, const struct profile *profile) {
    const struct profile_heap *heap = &profile->heap;
    if (!heap_fell_at_exit(profile)) {
        return;
    }
    /* Rounded down to the recording's microseconds, so the range ends before the first free. */
    uint64_t until_us = heap->late_peak.time_ns / 1000;
    char *from = heap->from_ns > 0
                     ? memory_format("%.9g", (double)heap->from_ns / UNITS_NS_PER_SECOND)
                     : memory_copy_string("");
    summary_add_finding(summary, true,
                        "The heap fell from %s to %s shortly before the end, as when destructors "
                        "run. That hides a container that only grew. For the heap before the fall, "
                        "use --time %s..%.6f, or --event peak.",
                        units_bytes(heap->late_peak.bytes).text,
                        units_bytes(heap->all_live_bytes).text, from, (double)until_us / 1e6);
    free(from);
}

static void find_absent_pieces(struct summary *summary, const struct profile *profile) {
    if (ends_before_pieces(profile)) {
        summary_add_finding(summary, true,
                            "The range ends before these pieces begin, so only blocks that lived "
                            "on into them are known. Name the recording's folder to read it all.");
    } else if (profile->event_type.view != EVENT_VIEW_SAMPLES && lacks_earlier_pieces(profile)) {
        summary_add_finding(summary, true,
                            "Earlier pieces are absent, so the heap of any process that was idle "
                            "during these is missing. Name the recording's folder to read it all.");
    }
}

static void find_untouched_mappings(struct summary *summary, const struct profile *profile) {
    uint64_t resident = profile->heap.resident.bytes;
    uint64_t mapped = MIN(summary->weight_by_mark[PROFILE_MARK_MAPPING], profile->heap.peak.bytes);
    if (profile->event_type.view != EVENT_VIEW_SAMPLES && !profile->is_counted && resident > 0 &&
        mapped >= 2 * resident + NOTABLE_UNEXPLAINED_BYTES) {
        summary_add_finding(summary, true,
                            "Mappings hold %s, but at most %s was resident, so most of them is "
                            "untouched. That also makes the unexplained share too low. --ignore "
                            "'[mmap]' leaves them out.",
                            units_bytes(mapped).text, units_bytes(resident).text);
    }
}

void heap_add_findings(struct summary *summary, const struct profile *profile) {
    const struct profile_heap *heap = &profile->heap;
    find_fall_at_exit(summary, profile);
    find_absent_pieces(summary, profile);
    find_untouched_mappings(summary, profile);
    if (heap->unexplained_share >= NOTABLE_UNEXPLAINED_SHARE &&
        heap->unexplained_share * (double)heap->resident.bytes >= NOTABLE_UNEXPLAINED_BYTES) {
        summary_add_finding(
            summary, true,
            "The heap does not explain %.0f%% of the resident memory. That may be an allocator "
            "inside the program, a runtime's own heap (Go, a JVM, V8), thread stacks, static data, "
            "the allocator's overhead, or blocks from before sampling started.",
            100 * heap->unexplained_share);
    }
    if (relative_margin(summary, profile) >= ROUGH_MARGIN) {
        summary_add_finding(summary, false,
                            "With so few samples the figures are rough. A quarter of the "
                            "--alloc-interval halves the margins, and 0 makes them exact.");
    }
    if (profile->event_type.view == EVENT_VIEW_LIVE && heap->live_bytes > heap->peak.bytes &&
        !ends_before_pieces(profile)) {
        summary_add_finding(summary, false,
                            "Live is above the peak, as it includes what processes had not freed "
                            "when they ended. --by process tells them apart.");
    }
}
