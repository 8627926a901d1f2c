/* The words and columns of a view. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/base/text.h"
#include "tools/live/view.h"

enum { LEAST_NAME_WIDTH = 8, PLACE_WIDTH = 22, WIDE = 72, ROOMY = 48 };

/* How many processes have samples in the window, and which weighs most. */
static size_t count_processes(const struct profile *window, const struct profile_process **first) {
    uint64_t *weights = memory_zeroed(window->processes.count, sizeof(*weights));
    uint64_t most = 0;
    struct map pids = {0};
    *first = NULL;
    for (size_t index = 0; index < window->samples.count; index++) {
        const struct profile_sample *sample = &window->samples.items[index];
        uint32_t process = window->threads.items[sample->thread].process;
        weights[process] += sample->weight;
        if (weights[process] >= most) {
            most = weights[process];
            *first = &window->processes.items[process];
        }
        map_set(&pids, window->processes.items[process].pid, 0, true);
    }
    size_t count = pids.count;
    map_free(&pids);
    free(weights);
    return count;
}

char *view_title(const struct view *view, const struct watch *watch) {
    const struct profile *window = &watch->window;
    if (window->event == NULL) {
        return memory_copy_string("Waiting for the recording");
    }
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    const struct profile_process *first;
    size_t count = count_processes(window, &first);
    fputs(view->is_paused ? "PAUSED" : watch->is_live ? "Live" : "Ended", out);
    if (view->thread.name != NULL && view->list != VIEW_THREADS) {
        fprintf(out, ": thread %s", view->thread.name);
    } else if (first != NULL) {
        fprintf(out, ": %s %" PRIu64, first->name, first->pid);
        if (count > 1) {
            fprintf(out, " and %zu more", count - 1);
        }
    }
    fputs("  ", out);
    for (size_t index = 0; window->events.count > 1 && index < window->events.count; index++) {
        const char *event = window->events.items[index];
        fprintf(out, event == window->event ? " [%s]" : " %s", event);
    }
    fclose(out);
    while (text[size - 1] == ' ') {
        text[--size] = '\0';
    }
    return text;
}

char *view_summary(const struct view *view, const struct watch *watch) {
    const struct profile *window = &watch->window;
    if (window->event == NULL) {
        return memory_copy_string("");
    }
    const struct event_type *type = &window->event_type;
    uint64_t span_ns = window->last_ns - window->first_ns;
    bool is_level = type->view == EVENT_VIEW_LIVE || type->view == EVENT_VIEW_PEAK;
    char *when = type->view == EVENT_VIEW_PEAK ? memory_copy_string("so far")
                 : is_level ? memory_copy_string(watch->is_live ? "now" : "at the end")
                            : memory_format("in the last %s", units_duration(span_ns).text);
    char *load = type->is_cpu_time
                     ? memory_format(" (%.0f%% of a core)", units_percent(view->total, span_ns))
                     : memory_copy_string("");
    char *text =
        view->total == 0
            ? memory_format("No %s %s%s", type->measure, when,
                            watch->is_live ? ". `xagent status` says if sampling is paused." : "")
            : memory_format("%s%s%s %s%s, from %s sample%s", window->unit->format(view->total).text,
                            window->unit->joiner, type->measure, when, load,
                            units_count(view->samples).text, text_plural(view->samples));
    free(load);
    free(when);
    return text;
}

struct cells {
    const char *self;
    const char *total;
    const char *amount;
    const char *name;
    const char *place;
};

/* The name gets its room first. */
static char *join(const struct view *view, const struct cells *cells, size_t width) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    bool has_both = view->list == VIEW_FUNCTIONS;
    if (has_both && (width >= ROOMY || !view->sorts_by_total)) {
        fprintf(out, "%6s ", cells->self);
    }
    if (!has_both || width >= ROOMY || view->sorts_by_total) {
        fprintf(out, "%6s ", cells->total);
    }
    if (width >= ROOMY) {
        fprintf(out, "%*s%s  ", (int)(10 - MIN(text_width(cells->amount), 10)), "", cells->amount);
    }
    fflush(out);
    size_t taken = text_width(text) + (width >= WIDE ? PLACE_WIDTH + 2 : 0);
    size_t room = MAX(width, taken + LEAST_NAME_WIDTH) - taken;
    size_t used = text_write_fitted(out, cells->name, room);
    if (width >= WIDE && *cells->place != '\0') {
        fprintf(out, "%*s", (int)(room - used + 2), "");
        text_write_fitted(out, cells->place, PLACE_WIDTH);
    }
    fclose(out);
    return text;
}

char *view_columns(const struct view *view, const struct profile *window, size_t width) {
    char *callers =
        view->list == VIEW_CALLERS ? memory_format("Callers of %s", view->callee.name) : NULL;
    struct cells cells = {"Self", "Total", window->unit != NULL ? window->unit->title : "",
                          callers != NULL ? callers : "Function", "Module"};
    if (view->list == VIEW_THREADS) {
        cells.name = "Thread";
        cells.place = "Process";
    }
    char *text = join(view, &cells, width);
    free(callers);
    return text;
}

char *view_line(const struct view *view, const struct profile *window, size_t row, size_t width) {
    const struct view_row *shown = &view->rows.items[row];
    bool is_of_self = view->list == VIEW_FUNCTIONS && !view->sorts_by_total;
    struct units_text amount = window->unit->format(is_of_self ? shown->self : shown->total);
    char self[16];
    char total[16];
    snprintf(self, sizeof(self), "%.1f%%", units_percent(shown->self, view->total));
    snprintf(total, sizeof(total), "%.1f%%", units_percent(shown->total, view->total));
    return join(view, &(struct cells){self, total, amount.text, shown->name, shown->place}, width);
}
