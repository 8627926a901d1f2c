#include "tools/cli/report_waits.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/analysis/wait_sites.h"
#include "tools/base/text.h"

enum {
    FIGURES_WIDTH = 37, /* share, time, waits and longest, with their gaps */
    RUNNING_FIGURES_WIDTH = 18,
    GAP = 2,
    LEAST_NAME_WIDTH = 10,
    MOST_CALL_WIDTH = 24,
    MOST_RUNNING_ROWS = 10,
};

struct page {
    const struct report *report;
    const struct terminal *terminal;
    struct wait_sites sites;
    uint64_t shown_waiting; /* what the shares of sites are of */
    size_t call_width;
    size_t site_width;
};

static bool is_listed(const struct page *page, const struct wait_site *site) {
    return !site->is_idle || page->report->shows_idle;
}

static void write_state(const struct page *page, const char *name, uint64_t ns, uint64_t whole,
                        const char *meaning) {
    if (page->report->hides_zero_rows && units_percent(ns, whole) < REPORT_LEAST_PERCENT) {
        return;
    }
    char *lead = memory_format("%6.2f%% %9s  %-9s  ", units_percent(ns, whole),
                               ns > 0 ? units_duration(ns).text : "-", name);
    terminal_write_line(page->terminal, lead, "%s", meaning);
    free(lead);
}

static void write_states(const struct page *page) {
    const struct wait_sites *sites = &page->sites;
    uint64_t whole = sites->running + sites->ready + page->shown_waiting + sites->unsampled;
    bool is_divided = !page->report->summary.lacks_ready;
    printf("%s  Share      Time  State%s\n", page->terminal->bold, page->terminal->reset);
    write_state(page, "running", sites->running, whole, "on a CPU");
    if (is_divided || sites->ready > 0) {
        write_state(page, "ready", sites->ready, whole, "able to run, but without a CPU");
    }
    write_state(page, "waiting", page->shown_waiting, whole,
                is_divided ? "blocked, at the sites below" : "blocked, or without a CPU");
    if (sites->unsampled > 0) {
        write_state(page, "unsampled", sites->unsampled, whole, "seen by no sample");
    }
}

static void write_idle(const struct page *page) {
    size_t count = page->sites.idle_threads;
    if (count > 0 && !page->report->shows_idle) {
        bool is_counted = page->report->profile.is_counted;
        terminal_write_line(
            page->terminal, "",
            "Left out: %s%s in %s idle thread%s, waiting for work. --idle shows %s.",
            summary_weight(&page->report->profile, page->sites.idle).text,
            is_counted ? " waits" : "", units_count(count).text, text_plural(count),
            count == 1 ? "it" : "them");
    }
}

static const char *function_of(const struct page *page, const struct wait_site *site) {
    return page->report->profile.functions.items[site->frame->function].name;
}

/* The caller frees it. A module is worth its room only if it is a library. */
static char *remark_on(const struct page *page, const struct wait_site *site) {
    const struct profile *profile = &page->report->profile;
    bool has_place = site->frame->file != NULL ||
                     (profile->functions.items[site->frame->function].named &&
                      !(profile->modules.items[site->module].flags & FORMAT_MODULE_IS_PROGRAM));
    const char *idle = site->is_idle ? " (idle)" : "";
    return site->caller != NULL ? memory_format(" under %s%s", site->caller, idle)
           : has_place          ? memory_format(" %s%s", site->place, idle)
                                : memory_copy_string(idle);
}

/* Rather than shorten the function, its place goes to a line of its own. */
static void write_site_name(const struct page *page, const struct wait_site *site) {
    const struct terminal *terminal = page->terminal;
    size_t room = page->report->whole_names ? SIZE_MAX : page->site_width;
    size_t taken = text_write_fitted(stdout, function_of(page, site), room);
    char *remark = remark_on(page, site);
    size_t width = MIN(text_width(remark), page->report->whole_names ? SIZE_MAX : terminal->width);
    if (taken + width > room) {
        size_t indent = MIN(FIGURES_WIDTH + page->call_width + GAP, terminal->width - width);
        printf("\n%*s", (int)indent, "");
    }
    fputs(terminal->dim, stdout);
    text_write_fitted(stdout, remark, width);
    printf("%s\n", terminal->reset);
    free(remark);
}

static void write_site(const struct page *page, const struct wait_site *site) {
    const struct profile_waits *waits = &site->waits;
    double percent = units_percent(site->weight, page->shown_waiting);
    const char *heat = terminal_heat(page->terminal, percent);
    const char *mark = waits->is_estimate ? "~" : "";
    char *count = memory_format("%s%s", mark, units_count(waits->count).text);
    char *longest = memory_format("%s%s", mark, units_duration(waits->longest_ns).text);
    printf("%s%6.2f%%%s %9s %8s %8s  ", heat, percent, *heat ? page->terminal->reset : "",
           units_duration(waits->ns).text, waits->count > 0 ? count : "-",
           waits->longest_ns > 0 ? longest : "-");
    size_t taken = text_write_fitted(stdout, site->call,
                                     page->report->whole_names ? SIZE_MAX : page->call_width);
    printf("%*s", (int)(page->call_width - MIN(taken, page->call_width) + GAP), "");
    write_site_name(page, site);
    free(longest);
    free(count);
}

static double least_percent(const struct report *report) {
    return report->hides_zero_rows ? REPORT_LEAST_PERCENT : report->least_percent;
}

/* The end of the sites that the limits let through. */
static const struct wait_site *find_end(const struct page *page) {
    const struct wait_site *site = page->sites.list.items;
    for (size_t shown = 0; site < page->sites.list.items + page->sites.list.count; site++) {
        if (is_listed(page, site) &&
            (shown++ == page->report->most_rows ||
             units_percent(site->weight, page->shown_waiting) < least_percent(page->report))) {
            break;
        }
    }
    return site;
}

static void size_columns(struct page *page, const struct wait_site *end) {
    size_t room = MAX(page->terminal->width, FIGURES_WIDTH + GAP + 2 * LEAST_NAME_WIDTH) -
                  FIGURES_WIDTH - GAP;
    page->call_width = strlen("Call");
    for (const struct wait_site *site = page->sites.list.items; site < end; site++) {
        page->call_width =
            MAX(page->call_width, is_listed(page, site) ? text_width(site->call) : 0);
    }
    page->call_width = MIN(page->call_width, MIN(MOST_CALL_WIDTH, room / 2 - GAP));
    page->site_width = room - page->call_width;
}

static void write_rest(const struct page *page, const struct wait_site *end) {
    size_t more = 0;
    uint64_t weight = 0;
    for (; end < page->sites.list.items + page->sites.list.count; end++) {
        more += is_listed(page, end);
        weight += is_listed(page, end) ? end->weight : 0;
    }
    if (more > 0) {
        double percent = units_percent(weight, page->shown_waiting);
        printf("%s more site%s", units_count(more).text, text_plural(more));
        if (percent >= REPORT_LEAST_PERCENT) {
            printf(" with %.2f%%", percent);
        }
        printf("; %s shows all.\n",
               page->report->least_percent > 0 ? "--min-percent 0" : "--limit 0");
    }
}

static void write_sites(struct page *page) {
    const struct wait_site *end = find_end(page);
    bool has_estimates = false;
    size_columns(page, end);
    printf("%s  Share   Waiting    Waits  Longest  %-*sSite%s\n", page->terminal->bold,
           (int)(page->call_width + GAP), "Call", page->terminal->reset);
    for (const struct wait_site *site = page->sites.list.items; site < end; site++) {
        if (is_listed(page, site)) {
            write_site(page, site);
            has_estimates |= site->waits.is_estimate;
        }
    }
    fputs(page->terminal->dim, stdout);
    write_rest(page, end);
    if (has_estimates) {
        terminal_write_line(
            page->terminal, "",
            "~ marks an estimate from samples; other waits were counted one by one.");
    }
    fputs(page->terminal->reset, stdout);
}

static bool is_running(const struct profile *profile, const struct table_row *row) {
    enum profile_mark mark = profile->functions.items[row->subject].mark;
    return row->self.weight > 0 && mark != PROFILE_MARK_OFF_CPU && mark != PROFILE_MARK_READY &&
           mark != PROFILE_MARK_UNSAMPLED;
}

static void write_running(const struct page *page) {
    const struct report *report = page->report;
    size_t most = MIN(MOST_RUNNING_ROWS, report->most_rows);
    printf("\n%s  Share   Running  Function%s\n", page->terminal->bold, page->terminal->reset);
    for (size_t index = 0, shown = 0; index < report->table.rows.count && shown < most; index++) {
        const struct table_row *row = &report->table.rows.items[index];
        double percent = units_percent(row->self.weight, page->sites.running);
        if (is_running(&report->profile, row) && percent >= least_percent(report)) {
            printf("%6.2f%% %9s  ", percent, units_duration(row->self.weight).text);
            text_write_fitted(
                stdout, row->name,
                report->whole_names ? SIZE_MAX : page->terminal->width - RUNNING_FIGURES_WIDTH - 1);
            putchar('\n');
            shown++;
        }
    }
    printf("%s--by function lists all functions, and --tree their callers.%s\n",
           page->terminal->dim, page->terminal->reset);
}

void report_waits_write_text(const struct report *report, const struct terminal *terminal) {
    struct page page = {.report = report, .terminal = terminal};
    bool has_states = report->profile.event_type.view != EVENT_VIEW_BLOCKED;
    wait_sites_build(&page.sites, &report->profile);
    page.shown_waiting = page.sites.waiting + (report->shows_idle ? page.sites.idle : 0);
    if (has_states) {
        write_states(&page);
        write_idle(&page);
    }
    if (page.sites.list.count > 0) {
        fputs(has_states ? "\n" : "", stdout);
        write_sites(&page);
    }
    if (!has_states) {
        write_idle(&page);
    } else if (page.sites.running > 0) {
        write_running(&page);
    }
    wait_sites_free(&page.sites);
}

static void write_site_json(struct json *json, const struct profile *profile,
                            const struct wait_site *site) {
    json_begin_object(json, NULL);
    json_string(json, "function", profile->functions.items[site->frame->function].name);
    json_string(json, "module", profile->modules.items[site->module].name);
    if (site->frame->file != NULL) {
        json_string(json, "file", site->frame->file);
        json_unsigned(json, "line", site->frame->line);
    }
    if (site->caller != NULL) {
        json_string(json, "caller", site->caller);
    }
    json_string(json, "call", site->call);
    json_unsigned(json, "total_ns", site->waits.ns);
    json_unsigned(json, "waits", site->waits.count);
    json_unsigned(json, "longest_ns", site->waits.longest_ns);
    json_bool(json, "estimated", site->waits.is_estimate);
    json_bool(json, "idle", site->is_idle);
    json_end_object(json);
}

void report_waits_write_json(struct json *json, const struct report *report) {
    struct wait_sites sites;
    wait_sites_build(&sites, &report->profile);
    json_begin_object(json, "states");
    json_unsigned(json, "running", sites.running);
    json_unsigned(json, "ready", sites.ready);
    json_unsigned(json, "waiting", sites.waiting);
    json_unsigned(json, "idle", sites.idle);
    json_unsigned(json, "unsampled", sites.unsampled);
    json_end_object(json);
    json_unsigned(json, "idle_threads", sites.idle_threads);
    json_begin_array(json, "wait_sites");
    for (size_t index = 0; index < MIN(sites.list.count, report->most_rows); index++) {
        write_site_json(json, &report->profile, &sites.list.items[index]);
    }
    json_end_array(json);
    wait_sites_free(&sites);
}
