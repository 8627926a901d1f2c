#include <inttypes.h>
#include <stdlib.h>

#include "tools/analysis/heap_findings.h"
#include "tools/analysis/lock_findings.h"
#include "tools/analysis/table.h"
#include "tools/base/text.h"
#include "tools/cli/heading.h"
#include "tools/cli/info.h"
#include "tools/cli/stuck.h"

enum { TITLE_WIDTH = 14, MOST_THREADS = 20, THREAD_FIGURES_WIDTH = 47 };

__attribute__((format(printf, 3, 4))) static void
write_fact(const struct terminal *terminal, const char *title, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    char *lead = memory_format("%-*s", TITLE_WIDTH, title);
    text_write_wrapped(stdout, lead, text, terminal->width);
    free(lead);
    free(text);
}

static void write_origin(const struct terminal *terminal, const struct profile *profile,
                         const struct summary *summary) {
    const struct profile_process *first = summary->first_kept;
    if (first != NULL) {
        struct units_text date = units_date(profile->start_real_ns);
        bool is_launched = summary->program != first->name;
        write_fact(terminal, "Program", "%s%s%s, pid %" PRIu64 " on %s", summary->program,
                   is_launched ? ", started by " : "", is_launched ? first->name : "", first->pid,
                   first->host);
        if (first->command != NULL) {
            write_fact(terminal, "Command", "%s", first->command);
        }
        write_fact(terminal, "Started", "%s; sampled from %.3f s to %.3f s", date.text,
                   (double)profile->first_ns / UNITS_NS_PER_SECOND,
                   (double)profile->last_ns / UNITS_NS_PER_SECOND);
        write_fact(terminal, "Recorded by", "xagent %s, format version %u, unwinding %s",
                   first->agent_version, profile->format_version,
                   profile_unwind_name(first->unwind));
    }
    write_fact(terminal, "Processes", "%zu, in %zu image%s, with %zu thread%s", summary->processes,
               summary->images, text_plural(summary->images), summary->threads,
               text_plural(summary->threads));
    if (profile->is_filtered) {
        char *counts = summary_counts(summary, profile, ", ");
        write_fact(terminal, "Filters keep", "%s. %s and handler time are the whole run's", counts,
                   profile->event_type.is_heap || profile->event_type.is_lock
                       ? "CPU"
                       : "The rate, the losses, and CPU");
        free(counts);
    }
}

static void write_sampling(const struct terminal *terminal, const struct profile *profile,
                           const struct summary *summary) {
    const char *second = profile->event_type.second;
    write_fact(terminal, "Event", "%s, with the %s clock", profile->event,
               profile_clock_name(summary->clock));
    if (summary->requested_hz > 0 && profile->event_type.includes_sleep) {
        write_fact(terminal, "Rate",
                   "%" PRIu64 " Hz while a thread runs; one sample covers a sleep",
                   summary->requested_hz);
    } else if (summary->requested_hz > 0) {
        write_fact(terminal, "Rate", "%.1f samples a %s; asked for %" PRIu64 " Hz",
                   summary->achieved_hz, second, summary->requested_hz);
    } else {
        write_fact(terminal, "Rate", "%.1f samples a %s; asked for one in %s", summary->achieved_hz,
                   second, summary_period(summary, profile).text);
    }
    write_fact(terminal, "Precision", "precise_ip %" PRIu64 "%s", summary->precise_ip,
               summary->is_hardware_event ? "" : " (it applies to hardware events only)");
    write_fact(terminal, "Samples", "%s%s; %s lost; throttled %s time%s",
               units_count(profile->sample_count).text,
               profile->is_filtered ? " pass the filters" : "",
               units_count(summary->lost_samples).text, units_count(summary->throttles).text,
               text_plural(summary->throttles));
}

static void write_heap(const struct terminal *terminal, const struct profile *profile,
                       const struct summary *summary) {
    char *sizes = heap_describe_sizes(profile);
    char *sampling = heap_describe_sampling(summary, profile);
    write_fact(terminal, "Event", "%s", profile->event);
    write_fact(terminal, "Heap", "%s", sizes);
    write_fact(terminal, "Sampling", "%s", sampling);
    write_fact(terminal, "Samples", "%s%s", units_count(profile->sample_count).text,
               profile->is_filtered ? " pass the filters" : "");
    free(sampling);
    free(sizes);
}

static void write_locks(const struct terminal *terminal, const struct profile *profile,
                        const struct summary *summary) {
    write_fact(terminal, "Event", "%s", profile->event);
    if (profile->sample_count > 0) {
        char *spans = lock_describe_spans(profile);
        write_fact(terminal, "Contention", "%s", spans);
        free(spans);
    }
    write_fact(terminal, "Samples", "%s%s; %s lost", units_count(profile->sample_count).text,
               profile->is_filtered ? " pass the filters" : "",
               units_count(summary->lost_samples).text);
}

static void write_stacks(const struct terminal *terminal, const struct profile *profile,
                         const struct summary *summary) {
    const char *title = "Stacks";
    for (enum format_stop stop = 0; stop < FORMAT_FIRST_STACK; stop++) {
        uint64_t count = summary->samples_by_stop[stop];
        if (count > 0) {
            write_fact(terminal, title, "%s %s%s (%.2f%%)", units_count(count).text,
                       stop == FORMAT_STOP_COMPLETE ? "" : "cut: ", summary_stop_name(stop),
                       units_percent(count, profile->sample_count));
            title = "";
        }
    }
}

static void write_totals(const struct terminal *terminal, const struct profile *profile,
                         const struct summary *summary) {
    write_fact(terminal, "Total", "%s (%s)", summary_weight(profile, profile->total).text,
               summary_measure(profile));
    for (enum profile_mark mark = PROFILE_MARK_KERNEL; mark < PROFILE_MARK_COUNT; mark++) {
        uint64_t weight = summary->weight_by_mark[mark];
        if (weight > 0) {
            write_fact(terminal, "", "%s of it %s (%.1f%%)", summary_weight(profile, weight).text,
                       profile_mark_name(mark), units_percent(weight, profile->total));
        }
    }
    uint64_t charged_ns = summary->cpu_ns + summary->missing_cpu_ns + summary->other_files_cpu_ns;
    if (profile->event_type.is_cpu_time && charged_ns > 0) {
        write_fact(
            terminal, "CPU time", "%s charged by the kernel; the recording holds %.1f%% of it",
            units_duration(charged_ns).text, units_percent(summary->recorded_amount, charged_ns));
    } else {
        write_fact(terminal, "CPU time", "%s charged by the kernel",
                   units_duration(charged_ns).text);
    }
    uint64_t samples = summary->samples_of_all_events > 0 ? summary->samples_of_all_events : 1;
    write_fact(terminal, "Handler time", "%s in the agent: %.2f%% of the CPU time, %s a sample",
               units_duration(summary->handler_ns).text,
               units_percent(summary->handler_ns, summary->cpu_ns),
               units_duration(summary->handler_ns / samples).text);
    if (profile->damaged_bytes > 0 || profile->lost_chunks > 0) {
        write_fact(terminal, "Damage", "%s bytes unread, %s chunks missing or damaged",
                   units_count(profile->damaged_bytes).text,
                   units_count(profile->lost_chunks).text);
    }
}

static void write_threads(const struct terminal *terminal, const struct profile *profile,
                          const struct summary *summary) {
    struct table table;
    size_t shown = 0;
    table_build(&table, profile, TABLE_BY_THREAD);
    for (size_t index = 0; index < table.rows.count && shown < MOST_THREADS; index++) {
        const struct table_row *row = &table.rows.items[index];
        const struct profile_thread *thread = &profile->threads.items[row->subject];
        if (thread->serial == 0) {
            continue;
        }
        if (shown++ == 0) {
            printf("\n%s    Pid     Tid  Clock     Samples      Total  Thread%s\n", terminal->bold,
                   terminal->reset);
        }
        printf("%7" PRIu64 " %7" PRIu64 "  %-7s %9s %10s  ",
               profile->processes.items[thread->process].pid, thread->tid,
               profile_clock_name(thread->clock), units_count(row->self.samples).text,
               summary_weight(profile, row->self.weight).text);
        text_write_fitted(stdout, row->name, terminal->width - THREAD_FIGURES_WIDTH);
        putchar('\n');
    }
    if (shown > 0 && shown < summary->kept_threads) {
        printf("%s more; --json lists all threads.\n",
               units_count(summary->kept_threads - shown).text);
    }
    table_free(&table);
}

static void write_events(const struct terminal *terminal, const struct profile *profile) {
    if (profile->events.count < 2) {
        return;
    }
    for (size_t index = 0; index < profile->events.count; index++) {
        const char *name = profile->events.items[index];
        const char *recorded_as = event_type_find(name).recorded_as;
        if (recorded_as != NULL) {
            write_fact(terminal, "", "%s: from the samples of %s%s", name, recorded_as,
                       name == profile->event ? "; described below" : "");
            continue;
        }
        struct profile_event_total total = profile_event_total(profile, name);
        write_fact(terminal, index == 0 ? "Events" : "", "%s: %s in %s sample%s%s", name,
                   total.unit->format(total.weight).text, units_count(total.samples).text,
                   text_plural(total.samples), name == profile->event ? "; described below" : "");
    }
    write_fact(terminal, "", "Choose with --event.");
}

void info_write_text(const struct profile *profile, const struct summary *summary) {
    struct terminal terminal = terminal_for_stdout();
    if (profile->is_folded || profile->imported_from != NULL) {
        heading_write(profile, summary, &terminal);
        return;
    }
    stuck_write_text(profile, &terminal);
    write_origin(&terminal, profile, summary);
    write_events(&terminal, profile);
    (profile->event_type.is_heap   ? write_heap
     : profile->event_type.is_lock ? write_locks
                                   : write_sampling)(&terminal, profile, summary);
    write_stacks(&terminal, profile, summary);
    write_totals(&terminal, profile, summary);
    write_threads(&terminal, profile, summary);
    if (profile->notes.count > 0 || summary->findings.count > 0) {
        putchar('\n');
    }
    heading_write_notes(profile, summary, &terminal, true);
}
