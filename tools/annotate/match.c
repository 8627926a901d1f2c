/* Finds the functions that a typed name means, or else those that it comes near. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/analysis/estimate.h"
#include "tools/analysis/summary.h"
#include "tools/analysis/table.h"
#include "tools/annotate/view.h"
#include "tools/base/message.h"
#include "tools/base/text.h"

enum { MOST_SUGGESTIONS = 8, MOST_COMPARED = 128, MOST_TYPOS = 3, SHARE_WIDTH = 10 };
enum { FAR = MOST_TYPOS + 1 };

/* As in cache::find, net/http.Get and java.util.Map$Entry.getKey. */
static const char SCOPE_ENDS[] = ":./$";

static bool is_exactly(const struct profile_function *function, const char *name) {
    return strcmp(name, function->name) == 0 ||
           strcmp(name, profile_qualified_name(function)) == 0 ||
           strcmp(name, function->full_name) == 0 || strcmp(name, function->linkage_name) == 0;
}

static bool is_last_part_of(const struct profile_function *function, const char *name) {
    size_t whole = strlen(function->name);
    size_t size = strlen(name);
    return function->named && size > 0 && whole > size &&
           strchr(SCOPE_ENDS, function->name[whole - size - 1]) != NULL &&
           strcmp(function->name + whole - size, name) == 0;
}

/* Levenshtein's distance, in any case. */
static size_t count_typos(const char *typed, const char *name) {
    size_t size = strlen(name);
    if (size >= MOST_COMPARED || strlen(typed) > size + MOST_TYPOS) {
        return FAR;
    }
    size_t costs[MOST_COMPARED];
    for (size_t column = 0; column <= size; column++) {
        costs[column] = column;
    }
    for (; *typed != '\0'; typed++) {
        size_t diagonal = costs[0]++;
        for (size_t column = 1; column <= size; column++) {
            size_t replaced = diagonal + (tolower((unsigned char)*typed) !=
                                          tolower((unsigned char)name[column - 1]));
            diagonal = costs[column];
            costs[column] = MIN(replaced, MIN(diagonal, costs[column - 1]) + 1);
        }
    }
    return costs[size];
}

static size_t distance(const char *typed, const char *name) {
    const char *part = name + strlen(name);
    while (part > name && strchr(SCOPE_ENDS, part[-1]) == NULL) {
        part--;
    }
    size_t whole = count_typos(typed, name);
    size_t last = part > name ? count_typos(typed, part) : whole;
    size_t typos = MIN(whole, last);
    if (typos < FAR && typos <= strlen(typed) / 2) {
        return typos;
    }
    bool overlaps = strcasestr(name, typed) != NULL ||
                    (strlen(name) > MOST_TYPOS && strcasestr(typed, name) != NULL);
    return overlaps ? MOST_TYPOS : FAR;
}

static void write_suggestion(const struct annotate_view *view, const struct table_row *row) {
    fprintf(stderr, " %6.2f%%  ", units_percent(row->total.weight, view->profile.total));
    text_write_fitted(stderr, row->name, view->terminal.width - SHARE_WIDTH);
    fputc('\n', stderr);
}

static void suggest(const struct annotate_view *view, struct table *table, const char *name) {
    size_t *distances = memory_zeroed(table->rows.count, sizeof(*distances));
    size_t nearest = FAR;
    for (size_t index = 0; index < table->rows.count; index++) {
        distances[index] = distance(name, table->rows.items[index].name);
        nearest = MIN(nearest, distances[index]);
    }
    message_error("no function named '%s' has %s%ssamples%s. The %s, with their total shares:",
                  name, view->profile.events.count > 1 ? view->profile.event : "",
                  view->profile.events.count > 1 ? " " : "",
                  view->profile.is_filtered ? " that pass the filters" : "",
                  nearest < FAR ? "nearest names" : "hottest functions");
    size_t shown = 0;
    for (size_t wanted = nearest; wanted <= MAX(nearest, (size_t)MOST_TYPOS); wanted++) {
        for (size_t index = 0; index < table->rows.count; index++) {
            if (distances[index] == wanted && shown++ < MOST_SUGGESTIONS) {
                write_suggestion(view, &table->rows.items[index]);
            }
        }
    }
    free(distances);
}

static void add_matches(struct annotate_view *view, const struct table *table, const char *name,
                        bool (*matches)(const struct profile_function *, const char *)) {
    for (size_t index = 0; index < table->rows.count; index++) {
        const struct table_row *row = &table->rows.items[index];
        const struct profile_function *function = &view->profile.functions.items[row->subject];
        if (matches(function, name)) {
            double margin =
                view->profile.event_type.is_heap ? estimate_margin(&row->total.estimate) : 0;
            *ARRAY_APPEND(view->subjects) =
                (struct annotate_subject){.margin = margin,
                                          .function = function,
                                          .amount = {row->self.weight, row->total.weight, 0}};
        }
    }
}

static int compare_subjects(const void *left_pointer, const void *right_pointer) {
    const struct annotate_subject *left = left_pointer;
    const struct annotate_subject *right = right_pointer;
    return (left->amount.total < right->amount.total) - (left->amount.total > right->amount.total);
}

bool annotate_find_subjects(struct annotate_view *view, const char *name) {
    if (view->profile.samples.count == 0) {
        struct summary summary;
        summary_build(&summary, &view->profile, true);
        message_error("there is nothing to annotate. %s",
                      summary_why_empty(&summary, &view->profile));
        summary_free(&summary);
        return false;
    }
    struct table table;
    table_build(&table, &view->profile, TABLE_BY_FUNCTION);
    char *clean = text_clean(name, strlen(name));
    if (text_ends_with(clean, " [inlined]") || text_ends_with(clean, " (inlined)")) {
        *strrchr(clean, ' ') = '\0';
    }
    add_matches(view, &table, clean, is_exactly);
    if (view->subjects.count == 0) {
        add_matches(view, &table, clean, is_last_part_of);
    }
    if (view->subjects.count == 0) {
        suggest(view, &table, clean);
    } else {
        qsort(view->subjects.items, view->subjects.count, sizeof(struct annotate_subject),
              compare_subjects);
    }
    free(clean);
    table_free(&table);
    return view->subjects.count > 0;
}
