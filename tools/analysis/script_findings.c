#include "tools/analysis/script_findings.h"

#include "tools/base/text.h"
#include "tools/base/units.h"

/* In percent. */
enum { NOTABLE_TORN = 5, NOTABLE_ARENAS = 1 };

static void find_unknown_version(struct summary *summary, const struct profile *profile) {
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        if (!process->left_out && process->runtime.status == FORMAT_RUNTIME_UNKNOWN_VERSION) {
            summary_add_finding(summary, true,
                                "The agent does not know Python %s, so its stacks show the "
                                "interpreter's C functions and no Python functions.",
                                process->runtime.version);
            return;
        }
    }
}

static void find_torn_chains(struct summary *summary, const struct profile *profile) {
    uint64_t torn = 0;
    uint64_t samples = 0;
    for (size_t index = 0; index < profile->processes.count; index++) {
        torn += profile->processes.items[index].runtime.torn_samples;
    }
    for (size_t index = 0; index < profile->threads.count; index++) {
        samples += profile->threads.items[index].samples_of_all_events;
    }
    if (torn > 0) {
        summary_add_ranked(summary, finding_rank_if(units_percent(torn, samples) >= NOTABLE_TORN),
                           "In %s sample%s (%.1f%%) Python was changing its frames, so they are "
                           "left out, and [interpreter] stands for them.",
                           units_count(torn).text, text_plural(torn), units_percent(torn, samples));
    }
}

static void find_arenas(struct summary *summary, const struct profile *profile) {
    uint64_t weight = 0;
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        uint32_t caller = profile->stacks.items[sample->stack].parent;
        if (profile_stack_location(profile, sample->stack)->mark == PROFILE_MARK_MAPPING &&
            caller != PROFILE_EMPTY_STACK &&
            profile_is_script(profile, profile_stack_location(profile, caller)->module)) {
            weight += sample->weight;
        }
    }
    double share = units_percent(weight, profile->total);
    if (share >= NOTABLE_ARENAS) {
        summary_add_finding(summary, false,
                            "%.0f%% is memory that Python mapped itself. Its small objects come "
                            "from such arenas, and the line that needs a new arena is charged for "
                            "all of it. Record with PYTHONMALLOC=malloc to see each object.",
                            share);
    }
}

void script_add_findings(struct summary *summary, const struct profile *profile) {
    find_unknown_version(summary, profile);
    if (profile->scripts.count > 0) {
        find_torn_chains(summary, profile);
        find_arenas(summary, profile);
    }
}
