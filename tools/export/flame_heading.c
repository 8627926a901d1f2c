#include "tools/export/flame_heading.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/lock_findings.h"
#include "tools/analysis/summary.h"
#include "tools/base/text.h"

void flame_heading_fact(struct flame_heading *heading, const char *title, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    *ARRAY_APPEND(heading->facts) = (struct flame_fact){title, memory_vformat(format, arguments)};
    va_end(arguments);
}

void flame_heading_note(struct flame_heading *heading, bool is_warning, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    *ARRAY_APPEND(heading->notes) = (struct flame_note){text, is_warning};
}

static void add_origin(struct flame_heading *heading, const struct profile *profile,
                       const struct profile_process *first) {
    struct units_text date = units_date(profile->start_real_ns);
    flame_heading_fact(heading, "Program", "%s, pid %" PRIu64 " on %s", first->name, first->pid,
                       first->host);
    flame_heading_fact(heading, "Started", "%s", date.text);
    flame_heading_fact(heading, "Recorded by", "xagent %s, unwinding %s", first->agent_version,
                       profile_unwind_name(first->unwind));
}

static void add_heap(struct flame_heading *heading, const struct profile *profile) {
    const struct profile_heap *heap = &profile->heap;
    flame_heading_fact(heading, "Event", "%s", profile->event);
    flame_heading_fact(heading, "Peak heap", "%s, at %s", units_bytes(heap->peak.bytes).text,
                       units_duration(heap->peak.time_ns).text);
    flame_heading_fact(heading, "Live at the end", "%s", units_bytes(heap->live_bytes).text);
    if (heap->resident.bytes > 0) {
        flame_heading_fact(heading, "Most resident",
                           "%s, of which the heap leaves %.0f%% unexplained",
                           units_bytes(heap->resident.bytes).text, 100 * heap->unexplained_share);
    }
}

static void add_locks(struct flame_heading *heading, const struct profile *profile) {
    flame_heading_fact(heading, "Event", "%s", profile->event);
    if (profile->sample_count > 0) {
        char *spans = lock_describe_spans(profile);
        flame_heading_fact(heading, "Contention", "%s", spans);
        free(spans);
    }
}

static void add_rate(struct flame_heading *heading, const struct profile *profile,
                     const struct summary *summary) {
    flame_heading_fact(heading, "Event", "%s, with the %s clock", profile->event,
                       profile_clock_name(summary->clock));
    if (!profile->event_type.includes_sleep) {
        flame_heading_fact(heading, "Rate", "%.1f samples a %s", summary->achieved_hz,
                           profile->event_type.second);
    }
    if (summary->requested_hz > 0) {
        flame_heading_fact(heading, "Asked for", "%s Hz", units_count(summary->requested_hz).text);
    } else {
        flame_heading_fact(heading, "Asked for", "one in %s",
                           summary_period(summary, profile).text);
    }
    if (summary->is_hardware_event) {
        flame_heading_fact(heading, "Precision", "precise_ip %" PRIu64, summary->precise_ip);
    }
}

static void add_sampling(struct flame_heading *heading, const struct profile *profile,
                         const struct summary *summary) {
    const char *whole = profile->is_filtered ? " in the whole run" : "";
    flame_heading_fact(heading, "Samples", "%s; %s lost%s", units_count(profile->sample_count).text,
                       units_count(summary->lost_samples).text, whole);
    flame_heading_fact(heading, "Stacks cut", "%s (%.2f%%)",
                       units_count(summary->truncated_stacks).text,
                       units_percent(summary->truncated_stacks, profile->sample_count));
    flame_heading_fact(heading, "Unnamed", "%.2f%%",
                       units_percent(summary->unnamed_weight, profile->total));
    if (profile->event_type.is_heap) {
        return;
    }
    flame_heading_fact(heading, "CPU time", "%s charged by the kernel%s, %.2f%% of it in the agent",
                       units_duration(summary->cpu_ns).text, whole,
                       units_percent(summary->handler_ns, summary->cpu_ns));
}

static void describe_recording(struct flame_heading *heading, const struct profile *profile,
                               const struct summary *summary) {
    const struct profile_process *first = summary->first_kept;
    char *counts = summary_counts(summary, profile, " · ");
    heading->title = memory_copy_string(summary->program);
    heading->subtitle = memory_format("%s%s%s · %s", summary_weight(profile, profile->total).text,
                                      profile->unit->joiner, profile->event_type.measure, counts);
    free(counts);
    if (profile->imported_from != NULL) {
        flame_heading_fact(heading, "Input", "%s", profile->imported_from);
        flame_heading_fact(heading, "Event", "%s", profile->event);
        return;
    }
    if (first != NULL) {
        add_origin(heading, profile, first);
    }
    if (profile->event_type.is_heap) {
        add_heap(heading, profile);
    } else if (profile->event_type.is_lock) {
        add_locks(heading, profile);
    } else {
        add_rate(heading, profile, summary);
    }
    add_sampling(heading, profile, summary);
}

static void describe_folded(struct flame_heading *heading, const struct profile *profile) {
    const char *name = profile->inputs.count == 1 ? text_base_name(profile->inputs.items[0]) : "-";
    heading->title = memory_copy_string(strcmp(name, "-") != 0 ? name : "Folded text");
    heading->subtitle = memory_format(
        "a total of %s in %s stack%s", units_count(profile->total).text,
        units_count(profile->samples.count).text, text_plural(profile->samples.count));
    flame_heading_fact(heading, "Input", "folded text, which has no unit, times, threads or lines");
}

void flame_heading_describe(struct flame_heading *heading, const struct profile *profile) {
    struct summary summary;
    summary_build(&summary, profile, true);
    heading->event = memory_copy_string(profile->event);
    heading->is_peak = profile->event_type.view == EVENT_VIEW_PEAK;
    heading->unit = profile->unit;
    heading->is_blocked = profile->event_type.view == EVENT_VIEW_BLOCKED;
    if (profile->is_folded) {
        describe_folded(heading, profile);
    } else {
        describe_recording(heading, profile, &summary);
    }
    if (profile->total == 0) {
        heading->why_empty = memory_copy_string(summary_why_empty(&summary, profile));
    }
    if (profile->is_filtered) {
        flame_heading_note(heading, true,
                           "Filters keep %.1f%% of the recording; shares are of what they keep.",
                           units_percent(profile->total, summary.recorded_total));
    }
    for (size_t index = 0; index < summary.findings.count; index++) {
        const struct summary_finding *finding = &summary.findings.items[index];
        if (heading->why_empty == NULL || strcmp(finding->text, heading->why_empty) != 0) {
            flame_heading_note(heading, finding->is_warning, "%s", finding->text);
        }
    }
    for (size_t index = 0; index < profile->notes.count; index++) {
        const struct profile_note *note = &profile->notes.items[index];
        flame_heading_note(heading, note->is_warning, "%s", note->text);
    }
    summary_free(&summary);
}

void flame_heading_free(struct flame_heading *heading) {
    for (size_t index = 0; index < heading->facts.count; index++) {
        free(heading->facts.items[index].text);
    }
    for (size_t index = 0; index < heading->notes.count; index++) {
        free(heading->notes.items[index].text);
    }
    free(heading->facts.items);
    free(heading->notes.items);
    free(heading->title);
    free(heading->event);
    free(heading->subtitle);
    free(heading->why_empty);
}
