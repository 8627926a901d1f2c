#include "tools/cli/report_locks.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tools/analysis/lock_findings.h"
#include "tools/analysis/lock_table.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/cli/heading.h"
#include "tools/cli/stuck.h"
#include "tools/reader/symbolize_locks.h"

enum { MOST_SITES = 3 };

struct lock_report {
    const struct profile *waiters;
    struct summary summary;
    struct lock_table table;
    size_t row_count; /* that are shown */
};

static uint64_t whole(double times) {
    return (uint64_t)round(times);
}

static void write_sites(const struct lock_report *report, const struct lock_side *side,
                        const char *title, const struct terminal *terminal) {
    for (size_t index = 0; index < side->sites.count && index < MOST_SITES; index++) {
        const struct lock_site *site = &side->sites.items[index];
        char *lead = memory_format("%7s %9s %9s %8s  %3.0f%% ", "",
                                   summary_weight(report->waiters, site->weight).text,
                                   units_count(whole(site->times)).text, title,
                                   units_percent(site->weight, side->sum.weight));
        terminal_write_line(terminal, lead, *site->place != '\0' ? "%s (%s)" : "%s%s",
                            site->function, site->place);
        free(lead);
    }
}

static void write_row(const struct lock_report *report, const struct lock_row *row,
                      const struct terminal *terminal) {
    const struct profile_sample *sum = &row->sides[FORMAT_LOCK_WAITER].sum;
    char *lead = memory_format(
        "%6.2f%% %9s %9s %8s  ", units_percent(sum->weight, report->waiters->total),
        summary_weight(report->waiters, sum->weight).text,
        units_count(whole(sum->estimate.blocks)).text, units_duration(sum->longest_ns).text);
    fputs(terminal->bold, stdout);
    terminal_write_line(terminal, lead, "%s", row->name);
    fputs(terminal->reset, stdout);
    free(lead);
    write_sites(report, &row->sides[FORMAT_LOCK_WAITER], "waiter", terminal);
    write_sites(report, &row->sides[FORMAT_LOCK_HOLDER], "holder", terminal);
}

static void write_text(const struct lock_report *report) {
    struct terminal terminal = terminal_for_stdout();
    stuck_write_text(report->waiters, &terminal);
    heading_write(report->waiters, &report->summary, &terminal);
    if (report->row_count > 0) {
        printf("\n%s%7s %9s %9s %8s  Lock%s\n", terminal.bold, "Share",
               report->waiters->is_counted ? "Total" : "Waiting", "Count", "Longest",
               terminal.reset);
    }
    for (size_t index = 0; index < report->row_count; index++) {
        write_row(report, &report->table.rows.items[index], &terminal);
    }
    size_t hidden = report->table.rows.count - report->row_count;
    if (hidden > 0) {
        terminal_write_line(&terminal, "", "%s more lock%s; --limit 0 shows all.",
                            units_count(hidden).text, text_plural(hidden));
    }
}

static void write_json_sites(struct json *json, const char *key, const struct lock_side *side) {
    json_begin_array(json, key);
    for (size_t index = 0; index < side->sites.count; index++) {
        const struct lock_site *site = &side->sites.items[index];
        json_begin_object(json, NULL);
        json_string(json, "name", site->function);
        json_string(json, "place", site->place);
        json_unsigned(json, "total", site->weight);
        json_unsigned(json, "count", whole(site->times));
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_json_row(struct json *json, const struct profile *profile,
                           const struct lock_row *row) {
    const struct profile_lock *lock = &profile->locks.items[row->lock];
    const struct profile_sample *sum = &row->sides[FORMAT_LOCK_WAITER].sum;
    json_begin_object(json, NULL);
    json_string(json, "name", row->name);
    json_string(json, "variable", lock->name);
    json_string(json, "kind", lock_kind_name(lock->kind));
    if (lock->module != PROFILE_NO_MODULE) {
        json_string(json, "module", profile->modules.items[lock->module].name);
    } else {
        json_unsigned(json, "pid", profile->processes.items[lock->process].pid);
    }
    json_unsigned(json, "address", lock->address);
    json_unsigned(json, "self", sum->weight);
    json_unsigned(json, "total", sum->weight);
    json_unsigned(json, "self_samples", sum->count);
    json_unsigned(json, "total_samples", sum->count);
    json_unsigned(json, "count", whole(sum->estimate.blocks));
    json_unsigned(json, "longest_ns", sum->longest_ns);
    write_json_sites(json, "waiters", &row->sides[FORMAT_LOCK_WAITER]);
    write_json_sites(json, "holders", &row->sides[FORMAT_LOCK_HOLDER]);
    json_end_object(json);
}

static void write_json(const struct lock_report *report) {
    const struct profile *profile = report->waiters;
    struct json json = {.out = stdout, .line_depth = 2};
    heading_warn(profile, &report->summary);
    json_begin_object(&json, NULL);
    heading_write_json_events(&json, profile);
    json_unsigned(&json, "total", profile->total);
    json_unsigned(&json, "samples", profile->sample_count);
    json_string(&json, "by", "lock");
    heading_write_json_notes(&json, profile, &report->summary);
    stuck_write_json(&json, profile);
    json_begin_array(&json, "rows");
    for (size_t index = 0; index < report->row_count; index++) {
        write_json_row(&json, profile, &report->table.rows.items[index]);
    }
    json_end_array(&json);
    json_end_object(&json);
}

static size_t count_shown(const struct lock_report *report, struct lock_report_options options) {
    size_t count = 0;
    while (count < report->table.rows.count && count < options.most_rows &&
           units_percent(report->table.rows.items[count].sides[FORMAT_LOCK_WAITER].sum.weight,
                         report->waiters->total) >= options.least_percent) {
        count++;
    }
    return count;
}

/* The set is in the order of the events, in which the waiters come first. */
static void show(struct profile_set *set, const struct load_options *loading,
                 struct lock_report_options options) {
    struct profile *waiters = &set->items[FORMAT_LOCK_WAITER];
    struct lock_report report = {.waiters = waiters};
    symbolize_locks(waiters, loading);
    summary_build(&report.summary, waiters, true);
    lock_table_build(&report.table, waiters, &set->items[FORMAT_LOCK_HOLDER]);
    report.row_count = count_shown(&report, options);
    (options.json ? write_json : write_text)(&report);
    lock_table_free(&report.table);
    summary_free(&report.summary);
}

bool report_locks(struct cli_reading *reading, struct cli_operands files,
                  struct lock_report_options options) {
    struct load_options *loading = &reading->options;
    struct profile_set set;
    loading->event = loading->event != NULL ? loading->event : "lock";
    loading->only_locks = true;
    if (!cli_reading_check(reading) || !profile_load_set(&set, files.items, files.count, loading)) {
        return false;
    }
    bool has_both = profile_set_chosen(&set)->event_type.is_lock && set.count > FORMAT_LOCK_HOLDER;
    if (has_both) {
        show(&set, loading, options);
    } else {
        message_error("--by lock shows the event lock, so it cannot go with --event %s",
                      loading->event);
    }
    profile_set_free(&set);
    return has_both;
}
