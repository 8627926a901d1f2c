#include "tools/cli/diff_verdict.h"

#include <stdlib.h>

#include "tools/analysis/diff_words.h"
#include "tools/analysis/heap_findings.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/cli/diff_view.h"

const char *diff_verdict_word(const struct diff_gate *gate) {
    return diff_gate_fails(gate) ? "FAIL" : "PASS";
}

static bool may_have_regressed(const struct diff *diff, const struct diff_gate *gate) {
    return diff->total.before > 0 && diff->total.high > gate->limit * diff->total.before;
}

char *diff_verdict_reason(const struct diff *diff, const struct diff_gate *gate) {
    if (!diff_gate_fails(gate)) {
        return memory_format("nothing is proven to have grown by more than %g%%.",
                             100 * gate->limit);
    }
    size_t count = gate->regressions.count + gate->total_regressed;
    const char *caveat = diff->has_repeats ? "" : ", but " DIFF_SINGLE_CAVEAT;
    return memory_format("%zu regression%s above %g%%, %s %s%s.", count, text_plural(count),
                         100 * gate->limit, count > 1 ? "chiefly in" : "in",
                         gate->regressions.count > 0 ? gate->regressions.items[0].row->name
                                                     : "the total",
                         diff->events_differ ? ", but the runs recorded different events" : caveat);
}

char *diff_verdict_growth(const struct diff *diff, const struct diff_change *weight) {
    if (weight->before > 0) {
        bool has_callees = diff->options.scope == DIFF_TOTAL && weight != &diff->total;
        return memory_format("grew by %.1f%% in %s%s", 100 * (weight->after / weight->before - 1),
                             diff->measure, has_callees ? ", with what it calls" : "");
    }
    if (diff->total.before == 0) {
        return memory_format("has %s, where there was none", diff->measure);
    }
    return memory_format("is new, and adds %.1f%% to the %s",
                         100 * weight->after / diff->total.before, diff->measure);
}

static void tell_regression(const struct diff *diff, const char *name,
                            const struct diff_change *weight, const char *caller) {
    char *growth = diff_verdict_growth(diff, weight);
    message_error("regression: %s %s%s%s", name, growth, caller != NULL ? ", mostly under " : "",
                  caller != NULL ? caller : "");
    free(growth);
}

static bool hides_growth(const struct diff_side *side) {
    bool hides = false;
    for (size_t index = 0; index < side->runs.count; index++) {
        hides |= heap_fell_at_exit(&side->runs.items[index].profile);
    }
    return hides;
}

char *diff_verdict_doubt(const struct diff *diff, const struct diff_gate *gate) {
    if (diff_gate_fails(gate)) {
        return NULL;
    }
    const char *unseen = hides_growth(&diff->sides[DIFF_AFTER])
                             ? "This check cannot see what the program freed as it exited, which "
                               "is most of its heap. Check --event peak too."
                             : NULL;
    if (!may_have_regressed(diff, gate)) {
        return unseen != NULL ? memory_copy_string(unseen) : NULL;
    }
    return memory_format("No regression is proven, but the total may have grown by up to %.1f%%. "
                         "More runs would narrow that.%s%s",
                         100 * diff->total.high / diff->total.before, unseen != NULL ? " " : "",
                         unseen != NULL ? unseen : "");
}

void diff_verdict_tell(const struct diff *diff, const struct diff_gate *gate) {
    if (gate->total_regressed) {
        tell_regression(diff, "the total", &diff->total, NULL);
    }
    for (size_t index = 0; index < gate->regressions.count; index++) {
        const struct diff_regression *regression = &gate->regressions.items[index];
        if (index == DIFF_MOST_NAMED_REGRESSIONS) {
            message_error("regression: and %zu more", gate->regressions.count - index);
            break;
        }
        tell_regression(diff, regression->row->name, regression->weight, regression->caller);
    }
    char *doubt = diff_verdict_doubt(diff, gate);
    if (doubt != NULL) {
        message_warning("%s", doubt);
    }
    free(doubt);
}
