#include <math.h>

#include "tools/analysis/estimate.h"
#include "tools/cli/heading.h"
#include "tools/cli/report.h"
#include "tools/cli/report_timeline.h"
#include "tools/cli/report_waits.h"

static void write_function(struct json *json, const struct profile *profile, uint32_t index) {
    const struct profile_function *function = &profile->functions.items[index];
    if (function->module != PROFILE_NO_MODULE) {
        json_string(json, "module", profile->modules.items[function->module].name);
    }
    if (function->file != NULL) {
        json_string(json, "file", function->file);
        json_unsigned(json, "line", function->line);
    }
    if (function->qualifier != NULL) {
        json_string(json, "qualifier", function->qualifier);
    }
}

static void write_subject(struct json *json, const struct report *report,
                          const struct table_row *row) {
    const struct profile *profile = &report->profile;
    if (report->key == TABLE_BY_FUNCTION) {
        json_bool(json, "inlined", row->inlined);
        write_function(json, profile, row->subject);
    } else if (report->key == TABLE_BY_LINE) {
        json_bool(json, "inlined", row->inlined);
        json_string(json, "function", profile->functions.items[row->subject].name);
    } else if (report->key == TABLE_BY_MODULE) {
        json_string(json, "path", profile->modules.items[row->subject].path);
    } else if (report->key == TABLE_BY_THREAD) {
        const struct profile_thread *thread = &profile->threads.items[row->subject];
        json_unsigned(json, "tid", thread->tid);
        json_unsigned(json, "pid", profile->processes.items[thread->process].pid);
        json_string(json, "process", profile->processes.items[thread->process].name);
    } else if (report->key == TABLE_BY_PROCESS) {
        json_unsigned(json, "pid", profile->processes.items[row->subject].pid);
    } else if (report->key == TABLE_BY_PROGRAM || report->key == TABLE_BY_COMMAND) {
        json_string(json, "program", profile->processes.items[row->subject].name);
        json_unsigned(json, "processes", row->processes);
        if (row->processes == 1) {
            json_unsigned(json, "pid", profile->processes.items[row->subject].pid);
        }
    }
}

static void write_estimate(struct json *json, const struct profile_estimate *total) {
    json_double(json, "total_margin", round(estimate_margin(total)));
    json_unsigned(json, "block_size", estimate_block_size(total));
    json_double(json, "young_share", estimate_young_share(total));
}

static void write_row_estimates(struct json *json, const struct table_row *row) {
    json_double(json, "self_margin", round(estimate_margin(&row->self.estimate)));
    json_unsigned(json, "self_block_size", estimate_block_size(&row->self.estimate));
    json_double(json, "self_young_share", estimate_young_share(&row->self.estimate));
    write_estimate(json, &row->total.estimate);
}

static void write_rows(struct json *json, const struct report *report) {
    json_begin_array(json, "rows");
    for (size_t index = 0, count = report_row_count(report); index < count; index++) {
        const struct table_row *row = &report->table.rows.items[index];
        json_begin_object(json, NULL);
        json_string(json, "name", row->unique_name);
        json_string(json, "plain_name", row->name);
        json_unsigned(json, "self", row->self.weight);
        json_unsigned(json, "total", row->total.weight);
        json_unsigned(json, "self_samples", row->self.samples);
        json_unsigned(json, "total_samples", row->total.samples);
        if (report->profile.event_type.is_heap) {
            write_row_estimates(json, row);
        }
        write_subject(json, report, row);
        json_end_object(json);
    }
    json_end_array(json);
}

/* A flat list, as parsers give up on nesting that is as deep as stacks can be. */
static void write_tree(struct json *json, const struct report *report) {
    json_begin_array(json, report->view == REPORT_TREE ? "tree" : "callers");
    for (uint32_t index = report_next_node(report, CALL_TREE_ROOT); index != CALL_TREE_ROOT;
         index = report_next_node(report, index)) {
        const struct call_node *node = &report->tree.nodes.items[index];
        json_begin_object(json, NULL);
        json_string(json, "name", node->name);
        json_unsigned(json, "depth", node->depth - 1);
        if (report->view == REPORT_TREE) {
            json_unsigned(json, "self", node->self);
        }
        json_unsigned(json, "total", node->total);
        if (report->profile.event_type.is_heap) {
            write_estimate(json, &report->tree.estimates.items[index].total);
        }
        json_bool(json, "inlined", node->inlined);
        if (node->function != PROFILE_NONE) {
            write_function(json, &report->profile, node->function);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

void report_write_json(const struct report *report) {
    const struct profile *profile = &report->profile;
    struct json json = {.out = stdout, .line_depth = 2};
    json_begin_object(&json, NULL);
    heading_write_json_events(&json, profile);
    json_unsigned(&json, "total", profile->total);
    json_unsigned(&json, "samples", profile->sample_count);
    heading_write_json_heap(&json, profile, &report->summary);
    json_string(&json, "by", table_key_names[report->key]);
    heading_write_json_throttling(&json, &report->summary);
    heading_write_json_notes(&json, profile, &report->summary);
    if (profile->event_type.includes_sleep && !report->lacks_libraries) {
        report_waits_write_json(&json, report);
    }
    write_rows(&json, report);
    if (report_has_tree(report)) {
        write_tree(&json, report);
    } else if (report->view == REPORT_TIMELINE) {
        report_timeline_write_json(&json, profile);
    }
    json_end_object(&json);
}
