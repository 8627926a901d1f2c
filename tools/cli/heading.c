#include "tools/cli/heading.h"

#include <math.h>
#include <stdlib.h>

#include "tools/analysis/estimate.h"
#include "tools/analysis/heap_findings.h"
#include "tools/analysis/lock_findings.h"
#include "tools/base/message.h"
#include "tools/base/text.h"

enum { MOST_NOTES = 5 };
#define NEAR_ENOUGH 0.9

void heading_write_notes(const struct profile *profile, const struct summary *summary,
                         const struct terminal *terminal, bool with_background) {
    size_t most = with_background ? SIZE_MAX : MOST_NOTES;
    size_t count = 0;
    for (int warnings = 1; warnings >= 0; warnings--) {
        for (size_t index = 0; index < profile->notes.count; index++) {
            const struct profile_note *note = &profile->notes.items[index];
            bool is_shown = note->source == PROFILE_NOTE_AGENT && (warnings || with_background);
            if (is_shown && note->is_warning == warnings && count++ < most) {
                terminal_write_note(terminal, note->text, note->is_warning);
            }
        }
        for (size_t index = 0; index < summary->findings.count; index++) {
            const struct summary_finding *finding = &summary->findings.items[index];
            if (finding->is_warning == warnings && (with_background || !finding->is_background)) {
                terminal_write_note(terminal, finding->text, finding->is_warning);
            }
        }
    }
    if (count > most) {
        terminal_write_line(terminal, "", "`xagent info` shows %zu more warning%s.", count - most,
                            text_plural(count - most));
    }
}

/* The perf clock leaves the kernel's time to the tick, so a lower rate is no shortfall there. */
static char *describe_request(const struct profile *profile, const struct summary *summary) {
    if (summary->requested_hz == 0) {
        return memory_format(" (asked for one in %s)", summary_period(summary, profile).text);
    }
    return summary->clock != FORMAT_CLOCK_PERF &&
                   summary->achieved_hz < NEAR_ENOUGH * (double)summary->requested_hz
               ? memory_format(" (asked for %s Hz)", units_count(summary->requested_hz).text)
               : memory_copy_string("");
}

/* A counter with a fixed period follows no clock, so its samples a second would say nothing. */
static void write_period_line(const struct profile *profile, const struct summary *summary,
                              const struct terminal *terminal) {
    uint64_t mean = summary->recorded_amount / summary->recorded_samples;
    bool is_as_asked = (double)summary->period >= NEAR_ENOUGH * (double)mean;
    char *request = is_as_asked ? memory_copy_string("") : describe_request(profile, summary);
    terminal_write_line(terminal, "", "One sample in %s %s%s%s",
                        units_count(is_as_asked ? summary->period : mean).text,
                        profile->recorded_event, request,
                        profile->is_filtered ? ", in the whole run" : "");
    free(request);
}

/* One sample covers a whole sleep, so the rate of wall time would look like a shortfall. */
static void write_rate_line(const struct profile *profile, const struct summary *summary,
                            const struct terminal *terminal) {
    if (profile->event_type.includes_sleep || summary->recorded_samples == 0) {
        return;
    }
    if (summary->requested_hz == 0 && !profile->recorded_unit->is_time) {
        write_period_line(profile, summary, terminal);
        return;
    }
    uint64_t rate = (uint64_t)(summary->achieved_hz + 0.5);
    char *request = describe_request(profile, summary);
    terminal_write_line(terminal, "", "%s sample%s a %s with the %s clock%s%s",
                        units_count(rate).text, text_plural(rate), profile->event_type.second,
                        profile_clock_name(summary->clock), request,
                        profile->is_filtered ? ", in the whole run" : "");
    free(request);
}

static void write_lock_lines(const struct profile *profile, const struct summary *summary,
                             const struct terminal *terminal) {
    (void)summary;
    if (profile->sample_count > 0) {
        char *spans = lock_describe_spans(profile);
        terminal_write_line(terminal, "", "%s", spans);
        free(spans);
    }
}

static void write_heap_lines(const struct profile *profile, const struct summary *summary,
                             const struct terminal *terminal) {
    char *sizes = heap_describe_sizes(profile);
    char *sampling = heap_describe_sampling(summary, profile);
    terminal_write_line(terminal, "", "%s", sizes);
    terminal_write_line(terminal, "", "%s", sampling);
    free(sampling);
    free(sizes);
}

static void write_recording_lines(const struct profile *profile, const struct summary *summary,
                                  const struct terminal *terminal) {
    char *counts = summary_counts(summary, profile, ", ");
    fputs(terminal->bold, stdout);
    terminal_write_line(terminal, "", "%s: %s%s%s in %s", summary->program,
                        summary_weight(profile, profile->total).text, profile->unit->joiner,
                        summary_measure(profile), counts);
    fputs(terminal->reset, stdout);
    free(counts);
    if (profile->imported_from != NULL) {
        terminal_write_line(terminal, "", "Read from %s", profile->imported_from);
    } else {
        (profile->event_type.is_heap   ? write_heap_lines
         : profile->event_type.is_lock ? write_lock_lines
                                       : write_rate_line)(profile, summary, terminal);
    }
    char *others = summary_other_events(profile);
    if (others != NULL) {
        terminal_write_line(terminal, "", "%s", others);
    }
    free(others);
}

void heading_write(const struct profile *profile, const struct summary *summary,
                   const struct terminal *terminal) {
    if (profile->is_folded) {
        printf("%sFolded text: a total of %s in %s stack%s%s\n", terminal->bold,
               units_count(profile->total).text, units_count(profile->samples.count).text,
               text_plural(profile->samples.count), terminal->reset);
    } else {
        write_recording_lines(profile, summary, terminal);
    }
    /* A time range does not keep a part of the heap; it defines what is live. */
    bool is_heap = profile->event_type.is_heap;
    if (profile->samples.count > 0 &&
        (is_heap ? profile->total != summary->recorded_total : profile->is_filtered)) {
        terminal_write_line(terminal, "",
                            "The filters keep %.1f%% of %s; shares below are of what they keep.",
                            units_percent(profile->total, summary->recorded_total),
                            summary_weight(profile, summary->recorded_total).text);
    }
    if (profile->damaged_bytes > 0 || profile->lost_chunks > 0) {
        terminal_write_note(terminal, "Part of the recording could not be read; this is the rest.",
                            true);
    }
    heading_write_notes(profile, summary, terminal, false);
}

void heading_write_json_events(struct json *json, const struct profile *profile) {
    json_string(json, "event", profile->event);
    json_begin_array(json, "events");
    for (size_t index = 0; index < profile->events.count; index++) {
        json_string(json, NULL, profile->events.items[index]);
    }
    json_end_array(json);
    json_string(json, "unit", profile->unit->name);
}

void heading_write_json_heap(struct json *json, const struct profile *profile,
                             const struct summary *summary) {
    const struct profile_heap *heap = &profile->heap;
    if (!profile->event_type.is_heap) {
        return;
    }
    json_double(json, "margin", round(estimate_margin(&summary->estimate)));
    json_begin_object(json, "heap");
    json_unsigned(json, "live_bytes", heap->live_bytes);
    json_unsigned(json, "peak_bytes", heap->peak.bytes);
    json_unsigned(json, "peak_ns", heap->peak.time_ns);
    json_unsigned(json, "resident_bytes", heap->resident.bytes);
    json_double(json, "unexplained_share", heap->unexplained_share);
    json_unsigned(json, "interval", summary->period);
    json_unsigned(json, "largest_interval", heap_largest_interval(summary, profile));
    json_bool(json, "interval_adapts", summary->interval_adapts);
    json_bool(json, "exact", summary->is_exact);
    json_end_object(json);
}

void heading_write_json_throttling(struct json *json, const struct summary *summary) {
    if (summary->throttling.throttled_periods > 0) {
        json_begin_object(json, "cgroup_throttling");
        json_unsigned(json, "periods", summary->throttling.periods);
        json_unsigned(json, "throttled_periods", summary->throttling.throttled_periods);
        json_unsigned(json, "throttled_ns", summary->throttling.throttled_ns);
        json_end_object(json);
    }
}

void heading_write_json_notes(struct json *json, const struct profile *profile,
                              const struct summary *summary) {
    json_begin_array(json, "notes");
    for (size_t index = 0; index < profile->notes.count; index++) {
        json_string(json, NULL, profile->notes.items[index].text);
    }
    for (size_t index = 0; index < summary->findings.count; index++) {
        json_string(json, NULL, summary->findings.items[index].text);
    }
    json_end_array(json);
}

void heading_warn_of_notes(const struct profile *profile) {
    size_t count = 0;
    for (size_t index = 0; index < profile->notes.count; index++) {
        const struct profile_note *note = &profile->notes.items[index];
        if (note->source == PROFILE_NOTE_AGENT && note->is_warning && count++ < MOST_NOTES) {
            message_warning("%s", note->text);
        }
    }
    if (count > MOST_NOTES) {
        message_warning("`xagent info` shows %zu more.", count - MOST_NOTES);
    }
}

void heading_warn(const struct profile *profile, const struct summary *summary) {
    heading_warn_of_notes(profile);
    for (size_t index = 0; index < summary->findings.count; index++) {
        if (summary->findings.items[index].is_warning) {
            message_warning("%s", summary->findings.items[index].text);
        }
    }
}
