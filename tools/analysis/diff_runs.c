/* Finds out which files make a run, and loads each run as a profile of its own. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/shared/piece_name.h"
#include "tools/analysis/diff_steps.h"
#include "tools/analysis/heap_findings.h"
#include "tools/analysis/lock_findings.h"
#include "tools/analysis/summary.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/reader/chunks.h"
#include "tools/reader/input.h"
#include "tools/symbols/paths.h"

struct listing {
    ARRAY(struct string_list) runs;
    struct arena arena;
};

/* Whether some process in the file began in an earlier one. */
static bool continues_a_process(const char *path) {
    struct stat status;
    const char *problem;
    int descriptor = path_open_regular(path, &status, &problem);
    if (descriptor < 0) {
        return false;
    }
    struct chunk_reader reader;
    struct chunk chunk;
    struct map images = {0};
    bool continues = false;
    chunk_reader_start(&reader, descriptor, (uint64_t)status.st_size);
    while (!continues && chunk_reader_next(&reader, &chunk)) {
        continues =
            chunk.image != 0 && chunk.epoch > 0 && map_find(&images, chunk.image, 0) == MAP_ABSENT;
        map_set(&images, chunk.image, 0, 0);
    }
    chunk_reader_free(&reader);
    map_free(&images);
    close(descriptor);
    return continues;
}

/* NAME.123456.xag may be a late piece, or be named for a pid or a time, so the contents decide.
 * This numbers the files' stems, and marks those where such files are pieces. The caller frees the
 * marks. */
static bool *find_rotated(struct intern_table *stems, const struct string_list *files) {
    bool *is_rotated = memory_zeroed(files->count, sizeof(*is_rotated));
    for (size_t index = 0; index < files->count; index++) {
        const char *file = files->items[index];
        struct piece_name name = piece_name_parse(file, strlen(file));
        if (name.number > 0) {
            bool *mark = &is_rotated[intern_id(stems, file, name.stem_length)];
            *mark = *mark || (!name.is_padded && continues_a_process(file));
        }
    }
    return is_rotated;
}

static bool list_runs(struct listing *listing, const char *path) {
    struct string_list files = {0};
    if (!input_is_folder(path)) {
        *ARRAY_APPEND(files) = path;
    } else if (!input_list_folder(path, &listing->arena, &files)) {
        return false;
    }
    struct intern_table stems = {0};
    struct intern_table runs = {0};
    bool *is_rotated = find_rotated(&stems, &files);
    for (size_t index = 0; index < files.count; index++) {
        const char *file = files.items[index];
        struct piece_name name = piece_name_parse(file, strlen(file));
        bool is_piece = name.number > 0 &&
                        (name.is_padded || is_rotated[intern_id(&stems, file, name.stem_length)]);
        uint32_t run = intern_id(&runs, file, is_piece ? name.stem_length : strlen(file) + 1);
        if (run >= listing->runs.count) {
            *ARRAY_APPEND(listing->runs) = (struct string_list){0};
        }
        *ARRAY_APPEND(listing->runs.items[run]) = file;
    }
    free(is_rotated);
    intern_free(&runs);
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

/* Leaving out an empty run would bias its side, so it is refused. An empty heap is an answer,
 * and so is a run without contention. */
static bool check_run(const struct profile *profile, const char *path) {
    struct summary summary;
    summary_build(&summary, profile, true);
    bool has_samples =
        (profile->total > 0 && profile->sample_count > 0) || heap_was_sampled(profile) ||
        lock_was_watched(&summary, profile) ||
        message_error("cannot compare %s. %s", path, summary_why_empty(&summary, profile));
    bool is_one_run =
        summary.runs <= 1 || message_error("%s and its other pieces hold %zu runs, whose times "
                                           "would add up. Give each run a name of its own",
                                           path, summary.runs);
    summary_free(&summary);
    return has_samples && is_one_run;
}

static bool read_side(struct diff_side *side, const struct listing *listing,
                      struct load_options *options) {
    for (size_t index = 0; index < listing->runs.count; index++) {
        const struct string_list *files = &listing->runs.items[index];
        struct profile *profile = &ARRAY_APPEND(side->runs)->profile;
        if (!profile_load(profile, files->items, files->count, options)) {
            side->runs.count--;
            return false;
        }
        /* Runs may list the same events in another order. */
        if (options->preferred_event == NULL && !profile->is_folded) {
            options->preferred_event = profile->event;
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
    for (int side = 0; side < DIFF_SIDES; side++) {
        diff->sides[side].path = text_clean(paths[side], strlen(paths[side]));
        good = good && read_side(&diff->sides[side], &listings[side], &run_options);
        free_listing(&listings[side]);
    }
    return good;
}
