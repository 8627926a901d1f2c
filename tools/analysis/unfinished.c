#include "tools/analysis/unfinished.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/base/text.h"

enum { MOST_NAMED = 3 };

typedef bool process_test(const struct profile *profile, const struct profile_process *process);

static bool lacks_last_sleep(const struct profile *profile, const struct profile_process *process) {
    return profile->event_type.includes_sleep && !process->has_end_time;
}

static bool was_killed(const struct profile *profile, const struct profile_process *process) {
    (void)profile;
    return process->was_killed;
}

static bool has_unknown_fate(const struct profile *profile, const struct profile_process *process) {
    return !process->was_killed && !lacks_last_sleep(profile, process);
}

static bool counts_until_reaped(const struct profile *profile,
                                const struct profile_process *process) {
    return profile->event_type.includes_sleep && process->was_reaped;
}

static bool has_unplaced_time(const struct profile *profile,
                              const struct profile_process *process) {
    (void)profile;
    return process->unplaced_ns > 0;
}

/* Names the unfinished images that pass the test between the two texts, if there are any. */
static void add_about(struct summary *summary, const struct profile *profile, process_test *test,
                      bool is_warning, const char *before, const char *after) {
    char *text = memory_copy_string(before);
    size_t count = 0;
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        if (process->unfinished && !process->left_out && test(profile, process) &&
            count++ < MOST_NAMED) {
            char *longer = memory_format("%s%s%s (pid %" PRIu64 ")", text, count > 1 ? ", " : "",
                                         process->name, process->pid);
            free(text);
            text = longer;
        }
    }
    if (count > MOST_NAMED) {
        summary_add_finding(summary, is_warning, "%s and %zu more%s", text, count - MOST_NAMED,
                            after);
    } else if (count > 0) {
        summary_add_finding(summary, is_warning, "%s%s", text, after);
    }
    free(text);
}

uint64_t unfinished_unplaced_ns(const struct profile *profile) {
    uint64_t unplaced_ns = 0;
    for (size_t index = 0; index < profile->processes.count; index++) {
        unplaced_ns += profile->processes.items[index].unplaced_ns;
    }
    return unplaced_ns;
}

static void add_last_losses(struct summary *summary, const struct profile *profile) {
    const char *loss = profile->event_type.is_heap
                           ? "the last 100 ms may be missing, or up to 8 MiB of changes if its "
                             "threads were asleep in a wait that the agent does not wrap."
                           : "up to 100 ms a thread may be missing.";
    char *if_unknown = memory_format(
        " did not end (killed, still running, or exited without libc, as Go does): %s", loss);
    char *if_killed = memory_format(", so %s", loss);
    add_about(summary, profile, has_unknown_fate, true, "The recording of ", if_unknown);
    add_about(summary, profile, was_killed, true, "A signal ended ", if_killed);
    free(if_killed);
    free(if_unknown);
}

void unfinished_add_findings(struct summary *summary, const struct profile *profile) {
    add_about(summary, profile, lacks_last_sleep, true, "The recording of ",
              " did not end, and does not say when the process did. Its wall time counts up to its "
              "last write. If all its threads slept from then on, that sleep is missing, however "
              "long it was. `xagent record` and a recorded parent note when a process is killed.");
    add_last_losses(summary, profile);
    add_about(summary, profile, counts_until_reaped, false, "The wall time of ",
              " counts until the parent waited for it, which is too long if the parent was late.");
    char *amount = memory_format("%s of wall time is [unsampled] at the end of ",
                                 units_duration(unfinished_unplaced_ns(profile)).text);
    add_about(summary, profile, has_unplaced_time, true, amount,
              ", whose threads had not yet written where they were waiting. A thread that waits "
              "many times a second writes only some of its waits, so look where it waited before.");
    free(amount);
}
