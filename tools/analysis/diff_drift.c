/* Samples of a real run are not independent: a neighbour on the machine slows one part of it,
 * and some functions more than others. So a run is cut into segments, and the spread of a
 * function's share between them says how well its share of the whole is known.
 *
 * Cuts at fixed times would take the program's own rhythm for noise: a function that runs once a
 * second fills some segments and misses others, though its share is known very well. So each
 * function gets cuts of its own, where it comes back from a long absence, and each segment holds
 * whole cycles. Only neighbouring segments are compared, so a trend or a phase counts little. */
#include <math.h>
#include <stdlib.h>

#include "tools/analysis/diff_steps.h"

enum {
    WINDOWS = 32, /* of equal weight; each gives at most one cut */
    LEAST_SEGMENTS = 6,
    LEAST_MOMENTS = 4 * WINDOWS,
    LONG_ABSENCE = 4, /* at least one part in this many of the longest */
};

/* Positions are the weight that has passed, so that time off the CPU does not count. */
struct cut {
    double absence;
    double position;
    double own; /* the row's weight before it */
};

struct track {
    size_t moments;
    double own;
    double last_position;
    struct cut *cuts; /* by window; NULL with too few moments */
};

static void follow(struct track *track, double position, double weight, double total) {
    size_t window = (size_t)fmin(position / total * WINDOWS, WINDOWS - 1);
    double absence = position - track->last_position;
    if (track->own > 0 && absence > track->cuts[window].absence) {
        track->cuts[window] = (struct cut){absence, position, track->own};
    }
    track->own += weight;
    track->last_position = position;
}

/* Moves the cuts that follow a long absence to the front, and counts them. */
static size_t choose_cuts(struct cut *cuts) {
    double longest = 0;
    for (size_t window = 0; window < WINDOWS; window++) {
        longest = fmax(longest, cuts[window].absence);
    }
    size_t count = 0;
    for (size_t window = 0; window < WINDOWS; window++) {
        if (cuts[window].absence * LONG_ABSENCE > longest) {
            cuts[count++] = cuts[window];
        }
    }
    return count;
}

static struct diff_drift measure(struct cut *cuts, double total) {
    size_t count = choose_cuts(cuts);
    if (count <= LEAST_SEGMENTS) {
        return (struct diff_drift){0};
    }
    /* A share's variance is inverse to the length of its segment. */
    double squares = 0;
    for (size_t index = 2; index < count; index++) {
        double first = cuts[index - 1].position - cuts[index - 2].position;
        double second = cuts[index].position - cuts[index - 1].position;
        double step = (cuts[index].own - cuts[index - 1].own) / second -
                      (cuts[index - 1].own - cuts[index - 2].own) / first;
        squares += step * step / (1 / first + 1 / second);
    }
    size_t steps = count - 2;
    double covered = cuts[count - 1].position - cuts[0].position;
    /* Neighbouring steps share a segment, so three of them are worth two independent ones. */
    return (struct diff_drift){squares / (double)steps * covered / (total * total), steps * 2 / 3};
}

struct diff_drift *diff_measure_drift(const struct profile *profile, const uint32_t *row_by_sample,
                                      size_t row_count) {
    struct track *tracks = memory_zeroed(row_count, sizeof(*tracks));
    struct arena arena = {0};
    for (size_t index = 0; index < profile->timeline.count; index++) {
        struct track *track = &tracks[row_by_sample[profile->timeline.items[index].sample]];
        if (++track->moments == LEAST_MOMENTS) {
            track->cuts = arena_allocate(&arena, WINDOWS, sizeof(*track->cuts));
        }
    }
    double position = 0;
    for (size_t index = 0; index < profile->timeline.count; index++) {
        const struct profile_moment *moment = &profile->timeline.items[index];
        struct track *track = &tracks[row_by_sample[moment->sample]];
        if (track->cuts != NULL) {
            follow(track, position, (double)moment->weight, (double)profile->total);
        }
        position += (double)moment->weight;
    }
    struct diff_drift *drifts = memory_zeroed(row_count, sizeof(*drifts));
    for (size_t row = 0; row < row_count; row++) {
        if (tracks[row].cuts != NULL) {
            drifts[row] = measure(tracks[row].cuts, (double)profile->total);
        }
    }
    arena_free(&arena);
    free(tracks);
    return drifts;
}
