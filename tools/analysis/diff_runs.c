/* Finds out which files make a run, and loads each run as a profile of its own. */
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/diff_steps.h"
#include "tools/analysis/summary.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/profile/input.h"

enum { PIECE_DIGITS = 6 };

struct listing {
    ARRAY(struct string_list) runs;
    struct arena arena;
};

/* The size of NAME in NAME.000001.xag, or 0 if the path is no such piece. */
static size_t piece_stem_size(const char *path) {
    if (!text_ends_with(path, ".xag")) {
        return 0;
    }
    const char *suffix = strrchr(path, '.');
    const char *dot = memrchr(path, '.', (size_t)(suffix - path));
    size_t digits = dot != NULL ? strspn(dot + 1, "0123456789") : 0;
    /* A longer number is a pid or a date: the pieces of one run do not get that far. */
    return digits == PIECE_DIGITS && dot[1] == '0' && dot + 1 + digits == suffix
               ? (size_t)(dot - path)
               : 0;
}

static bool list_runs(struct listing *listing, const char *path) {
    struct string_list files = {0};
    if (!input_is_folder(path)) {
        *ARRAY_APPEND(files) = path;
    } else if (!input_list_folder(path, &listing->arena, &files)) {
        return false;
    }
    struct intern_table stems = {0};
    for (size_t index = 0; index < files.count; index++) {
        const char *file = files.items[index];
        size_t size = piece_stem_size(file);
        uint32_t run = intern_id(&stems, file, size > 0 ? size : strlen(file) + 1);
        if (run >= listing->runs.count) {
            *ARRAY_APPEND(listing->runs) = (struct string_list){0};
        }
        *ARRAY_APPEND(listing->runs.items[run]) = file;
    }
    intern_free(&stems);
    free(files.items);
    return true;
}

static void free_listing(struct listing *listing) {
    for (size_t index = 0; index < listing->runs.count; index++) {
        free(listing->runs.items[index].items);
    }
    free(listing->runs.items);
    arena_free(&listing->arena);
}

/* Leaving out an empty run would bias its side, so it is refused. */
static bool check_run(const struct profile *profile, const char *path) {
    struct summary summary;
    summary_build(&summary, profile, true);
    bool has_samples =
        (profile->total > 0 && profile->sample_count > 0) ||
        message_error("cannot compare %s. %s", path, summary_why_empty(&summary, profile));
    bool is_one_run =
        summary.runs <= 1 || message_error("%s and its other pieces hold %zu runs, whose times "
                                           "would add up. Give each run a name of its own",
                                           path, summary.runs);
    summary_free(&summary);
    return has_samples && is_one_run;
}

static bool read_side(struct diff_side *side, const struct listing *listing,
                      const struct load_options *options) {
    for (size_t index = 0; index < listing->runs.count; index++) {
        const struct string_list *files = &listing->runs.items[index];
        struct profile *profile = &ARRAY_APPEND(side->runs)->profile;
        if (!profile_load(profile, files->items, files->count, options)) {
            side->runs.count--;
            return false;
        }
        if (!check_run(profile, files->items[0])) {
            return false;
        }
    }
    return true;
}

bool diff_read_runs(struct diff *diff, const char *const paths[DIFF_SIDES],
                    const struct load_options *options) {
    struct listing listings[DIFF_SIDES] = {0};
    bool good = list_runs(&listings[DIFF_BEFORE], paths[DIFF_BEFORE]) &&
                list_runs(&listings[DIFF_AFTER], paths[DIFF_AFTER]);
    diff->has_repeats = listings[DIFF_BEFORE].runs.count > 1 || listings[DIFF_AFTER].runs.count > 1;
    struct load_options run_options = *options;
    run_options.keep_timeline = !diff->has_repeats;
    for (int side = 0; side < DIFF_SIDES; side++) {
        diff->sides[side].path = text_clean(paths[side], strlen(paths[side]));
        good = good && read_side(&diff->sides[side], &listings[side], &run_options);
        free_listing(&listings[side]);
    }
    return good;
}
