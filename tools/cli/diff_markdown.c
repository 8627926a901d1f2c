/* A comparison as a comment on a pull request, in GitHub's dialect of Markdown. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/analysis/diff_words.h"
#include "tools/cli/diff_verdict.h"
#include "tools/cli/diff_view.h"

/* Paths and names are in these sentences, and must not become links, tags or mentions. */
static void write_prose(FILE *out, const char *text) {
    for (const char *next = text; *next != '\0'; next++) {
        bool starts_link = strncmp(next, "://", strlen("://")) == 0 ||
                           (*next == '.' && next > text && next[-1] == 'w');
        if (starts_link || strchr("\\`*_[]<>|&~$", *next) != NULL) {
            fputc('\\', out);
        }
        fputc(*next, out);
        fputs(*next == '@' || *next == '#' ? "&#8288;" : "", out);
    }
}

/* Frees the text. */
static void write_sentence(FILE *out, const char *lead, char *text, const char *end) {
    fputs(lead, out);
    write_prose(out, text);
    fputs(end, out);
    free(text);
}

/* Only a row of as many backticks ends a code span, so this one's is longer than any in the name.
 * A bar ends a table's cell even there. */
static void write_name(FILE *out, const char *name, bool is_in_table) {
    size_t longest = 0;
    for (const char *next = name; (next = strchr(next, '`')) != NULL; next += strspn(next, "`")) {
        longest = MAX(longest, strspn(next, "`"));
    }
    char *fence = memset(memory_zeroed(longest + 2, 1), '`', longest + 1);
    const char *padding = longest > 0 ? " " : "";
    fprintf(out, "%s%s", fence, padding);
    for (const char *next = name; *next != '\0'; next++) {
        fputs(is_in_table && *next == '|' ? "\\" : "", out);
        fputc(*next, out);
    }
    fprintf(out, "%s%s", padding, fence);
    free(fence);
}

static void write_row(FILE *out, const struct diff *diff, const struct diff_row *row) {
    const struct diff_change *change = diff_judged(diff, row, diff->options.scope);
    const char *bold = change->significant ? "**" : "";
    fputs("| ", out);
    write_name(out, row->name, true);
    fprintf(out, " | %s | %s | %s%s", diff_level_text(diff, change->before).text,
            diff_level_text(diff, change->after).text, bold,
            diff_step_text(diff, diff_difference(change)).text);
    if (!diff->by_share) {
        fprintf(out, " (%s)", diff_growth_text(change).text);
    }
    fprintf(out, "%s | %s to %s |\n", bold, diff_step_text(diff, change->low).text,
            diff_step_text(diff, change->high).text);
}

static void write_table(FILE *out, const struct diff_view *view) {
    const struct diff *diff = view->diff;
    struct diff_shown shown = diff_choose_rows(view);
    fprintf(out, "\n| %s %s by %s | Before | After | Change | %.0f%% interval |\n",
            diff->options.scope == DIFF_SELF ? "Self" : "Total", diff_judged_noun(diff),
            table_key_names[diff->options.key], 100 * DIFF_CONFIDENCE);
    fputs("|:--|--:|--:|--:|--:|\n", out);
    for (size_t index = 0; index < shown.count; index++) {
        write_row(out, diff, shown.items[index]);
    }
    write_sentence(out, "\n", diff_describe_count(diff, diff->options.scope), ".");
    fputs(diff_count_significant(diff, diff->options.scope) > 0 ? " Those are in bold." : "", out);
    if (shown.left_out > 0) {
        fprintf(out, " Rows left out: %s", units_count(shown.left_out).text);
        if (shown.marked_left_out > 0) {
            fprintf(out, ", with %s of those changes", units_count(shown.marked_left_out).text);
        }
        fputc('.', out);
    }
    fputc('\n', out);
    free(shown.items);
}

static void write_verdict(FILE *out, const struct diff *diff, const struct diff_gate *gate) {
    char *doubt = diff_verdict_doubt(diff, gate);
    if (doubt != NULL) {
        write_sentence(out, "\n> Warning: ", doubt, "\n");
    }
    fputs(diff_gate_fails(gate) ? "\n" : "", out);
    if (gate->total_regressed) {
        write_sentence(out, "- The total ", diff_verdict_growth(diff, &diff->total), ".\n");
    }
    for (size_t index = 0; index < MIN(gate->regressions.count, DIFF_MOST_NAMED_REGRESSIONS);
         index++) {
        const struct diff_regression *regression = &gate->regressions.items[index];
        fputs("- ", out);
        write_name(out, regression->row->name, false);
        write_sentence(out, " ", diff_verdict_growth(diff, regression->weight), "");
        if (regression->caller != NULL) {
            fputs(", mostly under ", out);
            write_name(out, regression->caller, false);
        }
        fputs(".\n", out);
    }
    fprintf(out, "\n**%s**", diff_verdict_word(gate));
    write_sentence(out, ": ", diff_verdict_reason(diff, gate), "\n");
}

bool diff_write_markdown(const struct diff_view *view, FILE *out) {
    const struct diff *diff = view->diff;
    write_sentence(out, "- Before: ", diff_describe_side(&diff->sides[DIFF_BEFORE]), "\n");
    write_sentence(out, "- After: ", diff_describe_side(&diff->sides[DIFF_AFTER]), "\n");
    if (diff->weights_compare) {
        write_sentence(out, "- Total: ", diff_describe_total(diff, "→", "±"), "\n");
    }
    write_table(out, view);
    for (size_t index = 0; index < diff->notes.count; index++) {
        if (diff->notes.items[index].is_warning) {
            write_sentence(out, "\n> Warning: ", memory_copy_string(diff->notes.items[index].text),
                           "\n");
        }
    }
    if (view->gate != NULL) {
        write_verdict(out, diff, view->gate);
    }
    return true;
}
