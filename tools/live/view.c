#include "tools/live/view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/table.h"
#include "tools/base/text.h"

static void free_row(struct view_row *row) {
    free(row->name);
    free(row->place);
    *row = (struct view_row){0};
}

static void copy_row(struct view_row *target, const struct view_row *row) {
    free_row(target);
    *target = *row;
    target->name = memory_copy_string(row->name);
    target->place = memory_copy_string(row->place);
}

static void clear_rows(struct view *view) {
    for (size_t index = 0; index < view->rows.count; index++) {
        free_row(&view->rows.items[index]);
    }
    view->rows.count = 0;
}

static char *place_of(const struct profile *window, const struct profile_function *function) {
    const char *place = profile_is_script(window, function->module) && function->file != NULL
                            ? text_base_name(function->file)
                            : window->modules.items[function->module].name;
    return text_clean(place, strlen(place));
}

static struct view_row function_row(const struct profile *window, uint32_t id) {
    const struct profile_function *function = &window->functions.items[id];
    return (struct view_row){memory_copy_string(function->name),
                             .place = place_of(window, function)};
}

static struct view_row thread_row(const struct profile *window, uint32_t id) {
    const struct profile_thread *thread = &window->threads.items[id];
    const struct profile_process *process = &window->processes.items[thread->process];
    return (struct view_row){thread->serial > 0
                                 ? memory_format("%s %" PRIu64, thread->name, thread->tid)
                                 : memory_copy_string("[no thread]"),
                             memory_format("%s %" PRIu64, process->name, process->pid),
                             .image = process->image, .serial = thread->serial};
}

static void list_table(struct view *view, const struct profile *window) {
    struct table table;
    table_build(&table, window, view->list == VIEW_THREADS ? TABLE_BY_THREAD : TABLE_BY_FUNCTION);
    for (size_t index = 0; index < table.rows.count; index++) {
        const struct table_row *found = &table.rows.items[index];
        if (found->total.weight > 0) {
            struct view_row *row = ARRAY_APPEND(view->rows);
            *row = (view->list == VIEW_THREADS ? thread_row : function_row)(window, found->subject);
            row->self = found->self.weight;
            row->total = found->total.weight;
        }
    }
    table_free(&table);
}

/* The caller of the outermost call of a callee, so that recursion hides no caller. PROFILE_NONE if
 * the stack has no such call, or nothing above it. */
static uint32_t find_caller(const struct profile *window, uint32_t stack, const bool *is_callee) {
    uint32_t caller = PROFILE_NONE;
    bool follows_callee = false;
    for (; stack != PROFILE_EMPTY_STACK; stack = window->stacks.items[stack].parent) {
        const struct profile_location *location = profile_stack_location(window, stack);
        for (size_t depth = 0; depth < location->frame_count; depth++) {
            uint32_t function = location->frames[depth].function;
            caller = follows_callee ? function : caller;
            follows_callee = is_callee[function];
        }
    }
    return follows_callee ? PROFILE_NONE : caller;
}

/* Functions are numbered anew from time to time, so the callee is kept by its name and place. */
static bool *find_callees(const struct view *view, const struct profile *window) {
    bool *is_callee = memory_zeroed(window->functions.count, sizeof(*is_callee));
    for (size_t id = 0; id < window->functions.count; id++) {
        if (strcmp(window->functions.items[id].name, view->callee.name) == 0) {
            char *place = place_of(window, &window->functions.items[id]);
            is_callee[id] = strcmp(place, view->callee.place) == 0;
            free(place);
        }
    }
    return is_callee;
}

static void list_callers(struct view *view, const struct profile *window) {
    bool *is_callee = find_callees(view, window);
    struct map rows = {0};
    for (size_t index = 0; index < window->samples.count; index++) {
        const struct profile_sample *sample = &window->samples.items[index];
        uint32_t caller = find_caller(window, sample->stack, is_callee);
        if (caller != PROFILE_NONE) {
            uint32_t row = map_intern(&rows, caller, 0, view->rows.count);
            if (row == view->rows.count) {
                *ARRAY_APPEND(view->rows) = function_row(window, caller);
            }
            view->rows.items[row].total += sample->weight;
        }
    }
    map_free(&rows);
    free(is_callee);
}

static int compare_rows(const void *left, const void *right, void *by_total) {
    const struct view_row *one = left;
    const struct view_row *other = right;
    if (one->self != other->self && (!*(bool *)by_total || one->total == other->total)) {
        return one->self > other->self ? -1 : 1;
    }
    if (one->total != other->total) {
        return one->total > other->total ? -1 : 1;
    }
    return strcmp(one->name, other->name);
}

static bool counts(const struct view *view, const struct profile *window,
                   const struct profile_sample *sample) {
    return view->thread.name == NULL || view->list == VIEW_THREADS ||
           (window->threads.items[sample->thread].serial == view->thread.serial &&
            profile_sample_process(window, sample)->image == view->thread.image);
}

static void list_rows(struct view *view, const struct profile *window) {
    struct profile part = *window; /* it shares all but the samples */
    part.samples = (__typeof__(part.samples)){0};
    for (size_t index = 0; index < window->samples.count; index++) {
        const struct profile_sample *sample = &window->samples.items[index];
        if (counts(view, window, sample)) {
            *ARRAY_APPEND(part.samples) = *sample;
            view->total += sample->weight;
            view->samples += sample->count;
        }
    }
    if (part.samples.count > 0) {
        (view->list == VIEW_CALLERS ? list_callers : list_table)(view, &part);
    }
    free(part.samples.items);
    if (view->rows.count > 0) {
        qsort_r(view->rows.items, view->rows.count, sizeof(struct view_row), compare_rows,
                &view->sorts_by_total);
    }
}

void view_update(struct view *view, const struct profile *window) {
    struct view_row chosen = {0};
    if (view->cursor > 0 && view->cursor < view->rows.count) {
        copy_row(&chosen, &view->rows.items[view->cursor]);
    }
    clear_rows(view);
    view->total = 0;
    view->samples = 0;
    list_rows(view, window);
    view->cursor = 0;
    for (size_t index = view->rows.count; chosen.name != NULL && index-- > 0;) {
        const struct view_row *row = &view->rows.items[index];
        if (strcmp(row->name, chosen.name) == 0 && strcmp(row->place, chosen.place) == 0) {
            view->cursor = index;
        }
    }
    free_row(&chosen);
}

void view_show(struct view *view, enum view_list list) {
    view->list = list;
    view->cursor = 0;
}

void view_enter(struct view *view) {
    if (view->cursor < view->rows.count) {
        bool is_thread = view->list == VIEW_THREADS;
        copy_row(is_thread ? &view->thread : &view->callee, &view->rows.items[view->cursor]);
        view_show(view, is_thread ? VIEW_FUNCTIONS : VIEW_CALLERS);
    }
}

void view_leave(struct view *view) {
    if (view->list == VIEW_FUNCTIONS) {
        free_row(&view->thread);
    }
    view_show(view, VIEW_FUNCTIONS);
}

void view_free(struct view *view) {
    clear_rows(view);
    free(view->rows.items);
    free_row(&view->callee);
    free_row(&view->thread);
}
