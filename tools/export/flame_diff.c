#include "tools/export/flame_diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"
#include "tools/base/units.h"

static const char *program_of(const struct profile *profile) {
    return profile->samples.count > 0
               ? profile_sample_process(profile, &profile->samples.items[0])->name
               : profile->processes.items[0].name;
}

static const char *name_frame(const struct flame_input *input,
                              const struct profile_location *location, uint32_t frame) {
    const char *name = diff_frame_name(input->context, location, frame);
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
        input.context = &source->runs.items[run];
        uint32_t *nodes = flame_add(&graph->flame, input);
        size_t count = graph->flame.tree.nodes.count;
        for (uint64_t **self = graph->self; self < graph->self + DIFF_SIDES; self++) {
            *self = memory_resize(*self, count, sizeof(**self));
            memset(*self + known, 0, (count - known) * sizeof(**self));
        }
        double scale = FLAME_DIFF_WHOLE / (double)profile->total / (double)source->runs.count;
        for (size_t index = 0; index < profile->samples.count; index++) {
            graph->self[side][nodes[index]] +=
                (uint64_t)llround(scale * (double)profile->samples.items[index].weight);
        }
        free(nodes);
    }
}

static struct units_text weight_text(const struct diff *diff, double weight) {
    uint64_t whole = (uint64_t)(weight + 0.5);
    return diff->unit->format(whole);
}

char *flame_diff_describe_weight(const struct diff *diff, const struct diff_change *weight) {
    if (!diff->weights_compare) {
        return NULL;
    }
    char *growth = weight->before > 0
                       ? memory_format("%+.1f%%", 100 * (weight->after / weight->before - 1))
                       : memory_copy_string("new");
    char *text = memory_format(
        "%s %s → %s (%s, %ssignificant)", diff->measure, weight_text(diff, weight->before).text,
        weight_text(diff, weight->after).text, growth, weight->significant ? "" : "not ");
    free(growth);
    return text;
}

static void describe_side(struct flame_heading *heading, const char *title,
                          const struct diff_side *side) {
    flame_heading_fact(heading, title, "%s: %zu run%s, %s sample%s", side->path, side->runs.count,
                       text_plural(side->runs.count), units_count((uint64_t)side->samples).text,
                       text_plural((uint64_t)side->samples));
}

static void describe(struct flame_heading *heading, const struct diff *diff) {
    size_t changed = 0;
    for (size_t index = 0; index < diff->rows.count; index++) {
        changed += diff->rows.items[index].share.significant;
    }
    char *total = flame_diff_describe_weight(diff, &diff->total);
    heading->unit = &unit_count; /* the weights are shares */
    heading->title =
        memory_format("%s → %s", diff->sides[DIFF_BEFORE].path, diff->sides[DIFF_AFTER].path);
    heading->subtitle =
        memory_format("%s · %zu of %zu tested functions changed in share",
                      total != NULL ? total : "shares only", changed, diff->tested_rows);
    free(total);
    describe_side(heading, "Before", &diff->sides[DIFF_BEFORE]);
    describe_side(heading, "After", &diff->sides[DIFF_AFTER]);
    flame_heading_fact(heading, "Intervals",
                       "of each function's self share, in percentage points; together they hold "
                       "with %.0f%% confidence",
                       100 * DIFF_CONFIDENCE);
    flame_heading_fact(heading, "Pale frames",
                       "are wider or narrower with all that they call; that is not tested");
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
