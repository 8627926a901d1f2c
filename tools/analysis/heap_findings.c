#include "tools/analysis/heap_findings.h"

#include <math.h>
#include <stdlib.h>

#include "tools/analysis/estimate.h"

/* Any program has some megabytes of stacks, data and relocations, and the agent has its own. */
#define NOTABLE_UNEXPLAINED_SHARE 0.5
#define NOTABLE_UNEXPLAINED_BYTES (32 << 20)
#define ROUGH_MARGIN 0.1

char *heap_describe_sizes(const struct profile *profile) {
    const struct profile_heap *heap = &profile->heap;
    char *resident =
        heap->resident.bytes == 0
            ? memory_copy_string("no reading of resident memory")
            : memory_format("resident up to %s, %.0f%% unexplained",
                            units_bytes(heap->resident.bytes).text, 100 * heap->unexplained_share);
    char *text = memory_format("Live %s, peak %s at %s; %s", units_bytes(heap->live_bytes).text,
                               units_bytes(heap->peak.bytes).text,
                               units_duration(heap->peak.time_ns).text, resident);
    free(resident);
    return text;
}

static double relative_margin(const struct summary *summary, const struct profile *profile) {
    return estimate_margin(&summary->estimate) / fmax(1, (double)profile->total);
}

char *heap_describe_sampling(const struct summary *summary, const struct profile *profile) {
    if (summary->is_exact) {
        return memory_copy_string("Every call was recorded, so the figures are exact");
    }
    char *interval = summary->period == 0
                         ? memory_copy_string("Not every call was recorded")
                         : memory_format("One sample in %s%s", units_bytes(summary->period).text,
                                         summary->interval_adapts ? " or more" : "");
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

static const char *why_none_is_shown(const struct summary *summary, const struct profile *profile) {
    if (profile->event_type.view == EVENT_VIEW_SAMPLES) {
        return "No allocation was sampled in this part of the run. --event live shows the blocks "
               "that were allocated earlier.";
    }
    if (profile->is_filtered) {
        return "No sampled block is live within the filters. `xagent info` lists the processes' "
               "threads and the time span.";
    }
    return summary->is_exact
               ? "Nothing is live: every block was freed."
               : "Nothing is live: every sampled block was freed. A leak that is smaller than a "
                 "few intervals can be missed; --alloc-interval 0 records every call.";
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

void heap_add_findings(struct summary *summary, const struct profile *profile) {
    const struct profile_heap *heap = &profile->heap;
    if (heap->unexplained_share >= NOTABLE_UNEXPLAINED_SHARE &&
        heap->unexplained_share * (double)heap->resident.bytes >= NOTABLE_UNEXPLAINED_BYTES) {
        summary_add_finding(
            summary, true,
            "The heap does not explain %.0f%% of the resident memory. That may be an allocator "
            "inside the program, a runtime's own heap (Go, a JVM), thread stacks, static data, "
            "the allocator's overhead, or blocks from before sampling started.",
            100 * heap->unexplained_share);
    }
    if (relative_margin(summary, profile) >= ROUGH_MARGIN) {
        summary_add_finding(summary, false,
                            "With so few samples the figures are rough. A quarter of the "
                            "--alloc-interval halves the margins, and 0 makes them exact.");
    }
    if (profile->event_type.view == EVENT_VIEW_LIVE && heap->live_bytes > heap->peak.bytes) {
        summary_add_finding(summary, false,
                            "Live is above the peak, as it includes what processes had not freed "
                            "when they ended. --by process tells them apart.");
    }
}
