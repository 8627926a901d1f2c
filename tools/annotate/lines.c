/* A function's source, with the share of each line and of what it calls. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/analysis/runtimes.h"
#include "tools/annotate/view.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/base/units.h"

enum { CONTEXT = 4, LONGEST_SHOWN_GAP = 16, MOST_CALLEES = 3, LEAST_LABEL_WIDTH = 4 };

struct listing {
    struct annotate_view *view;
    const struct source_file *source;
    int label_width;
    uint32_t last; /* the line written last */
};

static void warn_of_source(const struct annotate_view *view, const struct annotate_source *source,
                           const struct profile_module *module) {
    fflush(stdout);
    bool is_newer =
        source_file_is_newer(&source->file, &view->profile, module, &view->source_options);
    if (source_file_is_made_up(source->path)) {
        message_warning("cannot show the source %s: %s", source->path, source->file.problem);
    } else if (source->file.path == NULL) {
        message_warning("cannot show the source %s: %s. Say where it is with --source-dir DIR or "
                        "--remap FROM=TO",
                        source->path, source->file.problem);
    } else if (is_newer && module->kind == PROFILE_MODULE_SCRIPT) {
        message_warning("%s has changed since the program started, so its lines may have moved. "
                        "Give the version that ran with --source-dir",
                        source->file.path);
    } else if (is_newer) {
        message_warning("%s is newer than %s, so its lines may have moved. If it was edited, give "
                        "the version that was built with --source-dir",
                        source->file.path, module->name);
    }
}

const struct source_file *annotate_source(struct annotate_view *view, const char *path,
                                          uint32_t module) {
    for (size_t index = 0; index < view->sources.count; index++) {
        if (strcmp(view->sources.items[index].path, path) == 0) {
            return &view->sources.items[index].file;
        }
    }
    struct annotate_source *source = ARRAY_APPEND(view->sources);
    source->path = intern_string(&view->profile.strings, path);
    source_file_load(&source->file, path, &view->source_options);
    warn_of_source(view, source, &view->profile.modules.items[module]);
    return &source->file;
}

static void write_line(struct listing *listing, uint32_t number,
                       const struct annotate_amount *amount) {
    char label[sizeof("4294967295")];
    snprintf(label, sizeof(label), "%" PRIu32, number);
    char *text = source_file_line(listing->source, number);
    const char *shown = text != NULL                    ? text
                        : number == 0                   ? "(code that has no line)"
                        : listing->source->path != NULL ? "(past the end of the file)"
                                                        : "";
    annotate_write_row(listing->view, amount, number > 0 ? label : "?", listing->label_width, "",
                       shown);
    free(text);
    listing->last = number;
}

static void write_up_to(struct listing *listing, uint32_t end) {
    while (listing->last < MIN(end, listing->source->line_count)) {
        write_line(listing, listing->last + 1, NULL);
    }
}

/* Writes the lines before one that has samples, or only both ends of a long gap. */
static void approach(struct listing *listing, uint32_t number) {
    if (number - listing->last > LONGEST_SHOWN_GAP && !listing->view->show_all &&
        listing->last < listing->source->line_count) {
        write_up_to(listing, listing->last + CONTEXT);
        annotate_write_row(listing->view, NULL, "...", listing->label_width, "", "");
        listing->last = number - CONTEXT - 1;
    }
    write_up_to(listing, number - 1);
}

static bool closes_function(const struct source_file *source, uint32_t number, size_t indent) {
    char *text = source_file_line(source, number);
    bool closes = text == NULL || (strspn(text, " ") <= indent && text[strspn(text, " ")] == '}');
    free(text);
    return closes;
}

/* Debug data does not say where a function ends, so this looks for its brace. */
static void write_ending(struct listing *listing, uint32_t first) {
    char *opening = source_file_line(listing->source, first);
    size_t indent = opening != NULL ? strspn(opening, " ") : 0;
    bool is_one_line = opening != NULL && *opening != '\0' && strchr(opening, '\0')[-1] == '}';
    free(opening);
    uint32_t reach = listing->view->show_all ? UINT32_MAX : LONGEST_SHOWN_GAP;
    for (uint32_t count = 0; count < reach && !(is_one_line && listing->last == first); count++) {
        if (closes_function(listing->source, listing->last + count, indent)) {
            write_up_to(listing, listing->last + count);
            return;
        }
    }
    write_up_to(listing, is_one_line ? 0 : listing->last + CONTEXT);
}

/* The last line of the Python function that starts here, with its decorators if it has any. */
static uint32_t find_end_of_block(const struct source_file *source, uint32_t first) {
    uint32_t last = first;
    size_t outer = SIZE_MAX; /* the indent of `def`, once that is found */
    bool goes_on = true;
    for (uint32_t number = first; number > 0 && number <= source->line_count && goes_on; number++) {
        char *text = source_file_line(source, number);
        size_t indent = strspn(text, " ");
        if (outer == SIZE_MAX) {
            static const char *const openings[] = {"def *", "async def *", "class *", NULL};
            outer = text_matches_any(text + indent, openings, 0) ? indent : SIZE_MAX;
        } else if (text[indent] != '\0' && text[indent] != '#') {
            goes_on = indent > outer || text[indent] == ')';
            last = goes_on ? number : last;
        }
        free(text);
    }
    return last;
}

/* <module>, <lambda> and their like are no blocks. */
static void write_script_ending(struct listing *listing, const struct profile_function *function) {
    uint32_t end = strstr(function->full_name, "> (") != NULL
                       ? listing->last
                       : find_end_of_block(listing->source, function->line);
    bool is_far = end > (uint64_t)listing->last + LONGEST_SHOWN_GAP && !listing->view->show_all;
    write_up_to(listing, is_far ? listing->last + CONTEXT : end);
}

static void write_callee(const struct listing *listing, const struct annotate_line *line) {
    const struct annotate_view *view = listing->view;
    char *text = memory_format("-> %.2f%% %s%s", units_percent(line->amount.total, view->whole),
                               view->profile.functions.items[line->callee].name,
                               line->inlined ? " [inlined]" : "");
    annotate_write_row(view, NULL, "", listing->label_width, view->terminal.dim, text);
    free(text);
}

/* `lines` are all of one file. */
static void write_file(struct annotate_view *view, const struct profile_function *function,
                       const struct annotate_line *lines, size_t count) {
    static const struct source_file no_source;
    const char *path = lines[0].file;
    int digits = snprintf(NULL, 0, "%" PRIu64, (uint64_t)lines[count - 1].number + CONTEXT);
    struct listing listing = {
        .view = view,
        .source = path != NULL ? annotate_source(view, path, lines[0].module) : &no_source,
        .label_width = MAX(digits, LEAST_LABEL_WIDTH),
    };
    putchar('\n');
    if (path != NULL) {
        annotate_say(view, "", "%s", listing.source->path != NULL ? listing.source->path : path);
    }
    annotate_write_titles(view, "Line", listing.label_width, "Source");
    uint32_t first = 0;
    for (size_t index = 0, callees = 0; index < count; index++) {
        const struct annotate_line *line = &lines[index];
        if (line->callee != PROFILE_NONE) {
            if (callees++ < MOST_CALLEES || view->show_all) {
                write_callee(&listing, line);
            }
            continue;
        }
        if (first == 0 && line->number > 0) {
            bool starts_here = function->file == path && function->line - 1 < line->number;
            first = starts_here ? function->line : MAX(line->number, CONTEXT + 1) - CONTEXT;
            listing.last = first - 1;
        }
        if (line->number > 0) {
            approach(&listing, line->number);
        }
        write_line(&listing, line->number, &line->amount);
        callees = 0;
    }
    if (profile_is_script(&view->profile, function->module)) {
        write_script_ending(&listing, function);
    } else {
        write_ending(&listing, first);
    }
}

/* A perf map gives only the line at which a function begins. */
static bool has_only_first_lines(const struct profile *profile, uint32_t module) {
    for (size_t index = 0; index < profile->locations.count; index++) {
        const struct profile_location *location = &profile->locations.items[index];
        const struct profile_frame *frame = location->frames;
        if (location->module == module &&
            frame->line != profile->functions.items[frame->function].line) {
            return false;
        }
    }
    return true;
}

static void advise_on_generated_lines(const struct annotate_view *view, uint32_t id) {
    const struct profile_module *module = &view->profile.modules.items[id];
    if (module->kind != PROFILE_MODULE_JIT || !has_only_first_lines(&view->profile, id)) {
        return;
    }
    const char *advice = runtime_of_process(&view->profile, module->process)->without_lines;
    if (advice != NULL) {
        annotate_say(view, view->terminal.yellow, "%s.", advice);
    }
}

void annotate_write_lines(struct annotate_view *view, const struct annotate_subject *subject) {
    const struct annotate_line *lines = subject->lines.items;
    if (lines[0].file == NULL) {
        const struct profile_module *module = &view->profile.modules.items[lines[0].module];
        if (module->kind == PROFILE_MODULE_FILE) {
            const char *remedy = runtime_remedy_for_stripped(&view->profile, module);
            annotate_say(
                view, view->terminal.yellow, "%s has no line numbers for it. %s.%s", module->name,
                remedy != NULL ? remedy
                               : "Build with -g, install its debug package, or give --debug-dir",
                view->with_asm ? "" : " --asm shows the instructions.");
        } else if (module->kind == PROFILE_MODULE_JIT) {
            annotate_say(view, "", "It was compiled at run time, and its runtime gave no lines.");
        } else {
            annotate_say(view, "", "It is not code from a file, so it has no source to show.");
        }
        return;
    }
    advise_on_generated_lines(view, lines[0].module);
    for (size_t first = 0, end = 0; first < subject->lines.count; first = end) {
        while (end < subject->lines.count && lines[end].file == lines[first].file) {
            end++;
        }
        write_file(view, subject->function, &lines[first], end - first);
    }
}
