/* Sums the samples of the annotated functions by line, by callee and by address. */
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/charges.h"
#include "tools/annotate/view.h"

struct tally {
    const struct profile *profile;
    struct annotate_subject **subjects; /* by function; NULL for the others */
    struct charge *charges;
    struct map lines;
    struct map callees;
    struct map spots;
    size_t sample;
};

static void count(const struct tally *tally, struct annotate_amount *amount, bool is_self) {
    uint64_t weight = tally->profile->samples.items[tally->sample].weight;
    amount->self += is_self ? weight : 0;
    amount->total += amount->last_sample != tally->sample + 1 ? weight : 0;
    amount->last_sample = tally->sample + 1;
}

/* `callee` is the frame that this one calls, or NULL in the innermost. */
static void count_frame(struct tally *tally, const struct profile_location *location,
                        const struct profile_frame *frame, const struct profile_frame *callee,
                        bool is_self) {
    struct annotate_subject *subject = tally->subjects[frame->function];
    struct annotate_line line = {.file = frame->file,
                                 .number = frame->file != NULL ? frame->line : 0,
                                 .callee = PROFILE_NONE,
                                 .module = location->module};
    uint64_t owner = (uint64_t)frame->function << 32;
    uint32_t row =
        map_intern(&tally->lines, (uintptr_t)line.file, owner | line.number, subject->lines.count);
    if (row == subject->lines.count) {
        *ARRAY_APPEND(subject->lines) = line;
    }
    count(tally, &subject->lines.items[row].amount, is_self);
    if (callee != NULL) {
        line.callee = callee->function;
        line.inlined = callee->inlined;
        row = map_intern(&tally->callees, owner | row, (uint64_t)line.callee << 1 | line.inlined,
                         subject->lines.count);
        if (row == subject->lines.count) {
            *ARRAY_APPEND(subject->lines) = line;
        }
        count(tally, &subject->lines.items[row].amount, false);
    }
}

static void count_spot(struct tally *tally, struct annotate_subject *subject,
                       const struct profile_location *location, bool is_self) {
    uint32_t row =
        map_intern(&tally->spots, (uintptr_t)subject, (uintptr_t)location, subject->spots.count);
    if (row == subject->spots.count) {
        ARRAY_APPEND(subject->spots)->location = location;
    }
    struct annotate_amount *amount = &subject->spots.items[row].amount;
    count(tally, amount, is_self && amount->last_sample != tally->sample + 1);
}

static void count_sample(struct tally *tally) {
    const struct profile *profile = tally->profile;
    const struct profile_frame *callee = NULL;
    uint32_t leaf = profile->samples.items[tally->sample].stack;
    struct charge charge = tally->charges[leaf];
    for (uint32_t stack = leaf; stack != PROFILE_EMPTY_STACK;
         stack = profile->stacks.items[stack].parent) {
        const struct profile_location *location = profile_stack_location(profile, stack);
        for (size_t depth = 0; depth < location->frame_count; depth++) {
            const struct profile_frame *frame = &location->frames[depth];
            if (tally->subjects[frame->function] != NULL) {
                count_frame(tally, location, frame, callee,
                            stack == charge.stack && depth == charge.frame);
                count_spot(tally, tally->subjects[frame->function], location,
                           stack == charge.stack);
            }
            callee = frame;
        }
    }
}

static int compare(uint64_t left, uint64_t right) {
    return (left > right) - (left < right);
}

static int compare_lines(const void *left_pointer, const void *right_pointer) {
    const struct annotate_line *left = left_pointer;
    const struct annotate_line *right = right_pointer;
    if (left->file != right->file) {
        return left->file == NULL ? 1 : right->file == NULL ? -1 : strcmp(left->file, right->file);
    }
    if (left->number != right->number) {
        return compare(left->number, right->number);
    }
    if (left->amount.total != right->amount.total) {
        return compare(right->amount.total, left->amount.total);
    }
    return compare(right->callee, left->callee);
}

static int compare_spots(const void *left_pointer, const void *right_pointer) {
    const struct profile_location *left = ((const struct annotate_spot *)left_pointer)->location;
    const struct profile_location *right = ((const struct annotate_spot *)right_pointer)->location;
    return left->module != right->module ? compare(left->module, right->module)
                                         : compare(left->address, right->address);
}

void annotate_tally(struct annotate_view *view) {
    const struct profile *profile = &view->profile;
    struct tally tally = {
        .profile = profile,
        .charges = charges_find(profile),
        .subjects = memory_zeroed(profile->functions.count, sizeof(struct annotate_subject *)),
    };
    for (size_t index = 0; index < view->subjects.count; index++) {
        struct annotate_subject *subject = &view->subjects.items[index];
        tally.subjects[subject->function - profile->functions.items] = subject;
    }
    for (; tally.sample < profile->samples.count; tally.sample++) {
        count_sample(&tally);
    }
    for (size_t index = 0; index < view->subjects.count; index++) {
        struct annotate_subject *subject = &view->subjects.items[index];
        qsort(subject->lines.items, subject->lines.count, sizeof(struct annotate_line),
              compare_lines);
        qsort(subject->spots.items, subject->spots.count, sizeof(struct annotate_spot),
              compare_spots);
    }
    map_free(&tally.lines);
    map_free(&tally.callees);
    map_free(&tally.spots);
    free(tally.charges);
    free(tally.subjects);
}
