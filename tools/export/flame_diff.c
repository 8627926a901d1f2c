#include "tools/export/flame_diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/diff_words.h"
#include "tools/base/text.h"
#include "tools/base/units.h"

static const char *program_of(const struct profile *profile) {
    return profile->samples.count > 0
               ? profile_sample_process(profile, &profile->samples.items[0])->name
               : profile->processes.items[0].name;
}

static const char *name_frame(const struct flame_input *input,
                              const struct profile_location *location, uint32_t frame) {
    const char *name = input->profile->functions.items[location->frames[frame].function].name;
    bool is_program = input->profile->is_folded && input->program != NULL &&
                      name == program_of(input->profile) && location->mark == PROFILE_MARK_NONE;
    return is_program ? input->program : name;
}

/* Two builds of one program often have two names, which must not part their stacks. So there is a
 * level of processes only if it tells something, or if folded text brings it along. */
static void plan_first_level(struct flame_input *input, const struct diff *diff) {
    const char *first = program_of(&diff->sides[DIFF_BEFORE].runs.items[0].profile);
    bool has_several = false;
    bool names_differ = false;
    for (const struct diff_side *side = diff->sides; side < diff->sides + DIFF_SIDES; side++) {
        for (size_t index = 0; index < side->runs.count; index++) {
            const struct profile *profile = &side->runs.items[index].profile;
            has_several |= flame_has_several_programs(profile);
            names_differ |= strcmp(program_of(profile), first) != 0;
            input->by_process |= has_several || profile->is_folded;
        }
    }
    input->program = names_differ && !has_several ? "[program]" : NULL;
}

static void add_side(struct flame_diff *graph, struct flame_input input, int side) {
    const struct diff_side *source = &graph->diff->sides[side];
    for (size_t run = 0; run < source->runs.count; run++) {
        const struct profile *profile = &source->runs.items[run].profile;
        size_t known = graph->flame.tree.nodes.count;
        input.profile = profile;
        uint32_t *nodes = flame_add(&graph->flame, input);
        size_t count = graph->flame.tree.nodes.count;
        for (uint64_t **self = graph->self; self < graph->self + DIFF_SIDES; self++) {
            *self = memory_resize(*self, count, sizeof(**self));
            memset(*self + known, 0, (count - known) * sizeof(**self));
        }
        double total =
            graph->diff->by_share ? (double)profile->total : flame_diff_whole(graph->diff, side);
        double scale = total > 0 ? FLAME_DIFF_WHOLE / total / (double)source->runs.count : 0;
        for (size_t index = 0; index < profile->samples.count; index++) {
            graph->self[side][nodes[index]] +=
                (uint64_t)llround(scale * (double)profile->samples.items[index].weight);
        }
        free(nodes);
    }
}

const struct diff_row *flame_diff_row(const struct flame_diff *graph,
                                      const struct flame_function *function) {
    return function != graph->flame.functions.items ? diff_find_row(graph->diff, function->name)
                                                    : NULL;
}

double flame_diff_whole(const struct diff *diff, int side) {
    if (diff->by_share) {
        return 1;
    }
    return side == DIFF_BEFORE ? diff->total.before : diff->total.after;
}

char *flame_diff_legend(const struct diff *diff, enum diff_scope scope, const char *verb) {
    if (scope == DIFF_TOTAL) {
        return memory_format("total %s", verb);
    }
    return memory_format("self %s %s%s", diff_judged_noun(diff), verb,
                         diff->has_repeats ? " significantly" : " in this one run");
}

char *flame_diff_describe_row(const struct diff *diff, const struct diff_row *row,
                              enum diff_scope scope) {
    const struct diff_change *change = diff_judged(diff, row, scope);
    struct units_text step =
        diff->by_share ? diff_step_text(diff, diff_difference(change)) : diff_growth_text(change);
    return memory_format(
        "%s %s, in all stacks: %s → %s (%s); interval %s to %s",
        scope == DIFF_SELF ? "Self" : "Total", diff_judged_noun(diff),
        diff_level_text(diff, change->before).text, diff_level_text(diff, change->after).text,
        step.text, diff_step_text(diff, change->low).text, diff_step_text(diff, change->high).text);
}

const char *flame_diff_verdict(const struct diff *diff, const struct diff_row *row,
                               enum diff_scope scope) {
    return row->figures[scope].tested ? diff_verdict_text(diff, diff_judged(diff, row, scope))
                                      : "too few samples to tell";
}

static void describe_side(struct flame_heading *heading, const char *title,
                          const struct diff_side *side) {
    flame_heading_fact(heading, title, "%s: %zu run%s, %s sample%s", side->path, side->runs.count,
                       text_plural(side->runs.count), units_count((uint64_t)side->samples).text,
                       text_plural((uint64_t)side->samples));
}

static void describe(struct flame_heading *heading, const struct diff *diff) {
    char *total = diff->weights_compare ? diff_describe_total(diff, "→", "±") : NULL;
    char *count = diff_describe_count(diff, DIFF_SELF);
    heading->unit = &unit_count; /* the weights are shares of a side */
    heading->title =
        memory_format("%s → %s", diff->sides[DIFF_BEFORE].path, diff->sides[DIFF_AFTER].path);
    /* A total that differs has given the caveat of single runs already. */
    bool has_caveat = !diff->has_repeats && diff->total.significant;
    heading->subtitle = memory_format("%s%s%s", total != NULL ? total : "Shares only",
                                      has_caveat ? "" : " · ", has_caveat ? "" : count);
    free(count);
    free(total);
    describe_side(heading, "Before", &diff->sides[DIFF_BEFORE]);
    describe_side(heading, "After", &diff->sides[DIFF_AFTER]);
    flame_heading_fact(heading, "Intervals",
                       "of each function's self %s; together they hold with %.0f%% confidence",
                       diff_judged_noun(diff), 100 * DIFF_CONFIDENCE);
    for (size_t index = 0; index < diff->notes.count; index++) {
        const struct diff_note *note = &diff->notes.items[index];
        flame_heading_note(heading, note->is_warning, "%s", note->text);
    }
}

void flame_diff_build(struct flame_diff *graph, const struct diff *diff) {
    *graph = (struct flame_diff){.diff = diff, .flame.detail = FLAME_BY_NAME};
    struct flame_input input = {.frame_name = name_frame};
    plan_first_level(&input, diff);
    add_side(graph, input, DIFF_BEFORE);
    add_side(graph, input, DIFF_AFTER);
    describe(&graph->heading, diff);
}

void flame_diff_free(struct flame_diff *graph) {
    free(graph->self[DIFF_BEFORE]);
    free(graph->self[DIFF_AFTER]);
    flame_heading_free(&graph->heading);
    flame_free(&graph->flame);
}
