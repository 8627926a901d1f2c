#include "tools/annotate/annotate.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/analysis/summary.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/symbols/symbols.h"

enum { MOST_LISTED = 8 };

/* What Python and V8 call code that has no name. Those of one name have nothing in common. */
static const char *const stand_in_names[] = {"<module>*", "*<lambda>*",   "*<genexpr>*",
                                             "*<*comp>*", "(anonymous)*", NULL};

static void write_title(const struct annotate_view *view, const struct annotate_subject *subject) {
    const struct profile *profile = &view->profile;
    const struct profile_function *function = subject->function;
    char *margin =
        subject->margin > 0
            ? memory_format(" +-%.0f%%", 100 * subject->margin / (double)subject->amount.total)
            : memory_copy_string("");
    putchar('\n');
    annotate_say(view, view->terminal.bold, "%s%s", profile_qualified_name(function),
                 function->inlined ? " [inlined]" : "");
    annotate_say(view, "", "Self %.2f%% (%s), total %.2f%% (%s%s). Shares are of %s.",
                 units_percent(subject->amount.self, profile->total),
                 summary_weight(profile, subject->amount.self).text,
                 units_percent(subject->amount.total, profile->total),
                 summary_weight(profile, subject->amount.total).text, margin,
                 view->relative ? "this total" : "the profile");
    free(margin);
}

bool annotate_prepare(struct annotate_view *view, const char *name) {
    if (view->profile.is_folded) {
        return message_error("%s is folded text, which has no lines or addresses to annotate. Use "
                             "the recording that it was made from",
                             view->profile.inputs.items[0]);
    }
    if (view->profile.imported_from != NULL && view->with_asm) {
        return message_error(
            "%s is %s, whose addresses cannot be matched with instructions. Leave out --asm",
            view->profile.inputs.items[0], view->profile.imported_from);
    }
    if (!annotate_find_subjects(view, name)) {
        return false;
    }
    annotate_tally(view);
    return true;
}

static size_t count_shown(const struct annotate_view *view) {
    for (size_t index = 0; index < view->subjects.count; index++) {
        const struct profile_function *function = view->subjects.items[index].function;
        if (view->show_all ||
            view->profile.modules.items[function->module].kind == PROFILE_MODULE_FILE ||
            !text_matches_any(function->name, stand_in_names, 0)) {
            return view->subjects.count;
        }
    }
    return 1;
}

/* The helpers of multiprocessing, which run a <string>, may outweigh the program. */
static void put_source_first(struct annotate_view *view) {
    struct annotate_subject *subjects = view->subjects.items;
    for (size_t index = 0; index < view->subjects.count; index++) {
        struct annotate_subject subject = subjects[index];
        if (subject.function->file != NULL && subject.function->file[0] != '<') {
            memmove(subjects + 1, subjects, index * sizeof(*subjects));
            subjects[0] = subject;
            return;
        }
    }
}

static void list_others(const struct annotate_view *view, size_t shown) {
    size_t others = view->subjects.count - shown;
    if (others == 0) {
        return;
    }
    putchar('\n');
    annotate_say(view, "",
                 "%zu more with this name. Give one as it stands here, or use --all. The heaviest, "
                 "with their total shares:",
                 others);
    for (size_t index = shown; index < shown + MIN(others, (size_t)MOST_LISTED); index++) {
        const struct annotate_subject *subject = &view->subjects.items[index];
        printf("%6.2f%%  %s\n", units_percent(subject->amount.total, view->profile.total),
               profile_qualified_name(subject->function));
    }
}

void annotate_write(struct annotate_view *view) {
    size_t shown = count_shown(view);
    if (shown < view->subjects.count) {
        put_source_first(view);
    }
    struct symbolizer *symbolizer = view->with_asm ? annotate_start_symbolizer(view) : NULL;
    for (size_t index = 0; index < shown; index++) {
        const struct annotate_subject *subject = &view->subjects.items[index];
        view->whole = view->relative ? subject->amount.total : view->profile.total;
        write_title(view, subject);
        annotate_write_lines(view, subject);
        if (symbolizer != NULL && profile_is_script(&view->profile, subject->function->module)) {
            annotate_say(view, "",
                         "Python code has no instructions to show; the interpreter's "
                         "functions have, with --frames native.");
        } else if (symbolizer != NULL) {
            annotate_write_instructions(view, subject, symbolizer);
        }
    }
    list_others(view, shown);
    if (symbolizer != NULL) {
        symbolizer_destroy(symbolizer);
    }
}

void annotate_free(struct annotate_view *view) {
    for (size_t index = 0; index < view->subjects.count; index++) {
        free(view->subjects.items[index].lines.items);
        free(view->subjects.items[index].spots.items);
    }
    for (size_t index = 0; index < view->sources.count; index++) {
        source_file_free(&view->sources.items[index].file);
    }
    free(view->subjects.items);
    free(view->sources.items);
    profile_free(&view->profile);
}
