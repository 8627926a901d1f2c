#include "tools/analysis/unfinished.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tools/base/text.h"

enum { MOST_NAMED = 3 };

/* In percent: a loss that was measured, and the most that one can be which was not. */
enum { NOTABLE_LOSS = 5, NOTABLE_BOUND = 10 };

#define LAST_WRITE_NS (UNITS_NS_PER_SECOND / 10)
#define LEAST_LOSS_NS (UNITS_NS_PER_SECOND / 10)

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
                      enum finding_rank rank, const char *before, const char *after) {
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
        summary_add_ranked(summary, rank, "%s and %zu more%s", text, count - MOST_NAMED, after);
    } else if (count > 0) {
        summary_add_ranked(summary, rank, "%s%s", text, after);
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

/* A parent, and the CPU time of the children that did not outlive it. */
struct family {
    uint64_t end_ns;     /* of the parent's last image; UINT64_MAX if it is unfinished */
    uint64_t charged_ns; /* by the kernel, for the children that it waited for */
    uint64_t recorded_ns;
    uint64_t unfinished_ns; /* a part of recorded_ns */
};

static void add_to_parent(struct family *families, const struct map *pids,
                          const struct profile_process *child, uint64_t cpu_ns) {
    struct family *family = &families[map_find(pids, child->parent_pid, child->run)];
    uint64_t end_ns = families[map_find(pids, child->pid, child->run)].end_ns;
    if (end_ns == UINT64_MAX || end_ns <= family->end_ns) {
        family->recorded_ns += cpu_ns;
        family->unfinished_ns += child->unfinished ? cpu_ns : 0;
    }
}

/* Numbers the families in `pids`, by the parent's pid and run. The caller frees the result. */
static struct family *sum_families(const struct profile *profile, struct map *pids) {
    struct family *families = memory_zeroed(2 * profile->processes.count, sizeof(*families));
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        map_intern(pids, process->parent_pid, process->run, pids->count);
        struct family *own = &families[map_intern(pids, process->pid, process->run, pids->count)];
        own->end_ns = process->unfinished ? UINT64_MAX : MAX(own->end_ns, process->end_real_ns);
        own->charged_ns += process->children_cpu_ns;
    }
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        add_to_parent(families, pids, process, process->children_cpu_ns);
    }
    for (size_t index = 0; index < profile->threads.count; index++) {
        const struct profile_thread *thread = &profile->threads.items[index];
        add_to_parent(families, pids, &profile->processes.items[thread->process], thread->cpu_ns);
    }
    return families;
}

/* Only with wall time does a parent record a kill. Otherwise its charge tells: it covers the
 * unfinished children, and the excess is too small to have stood in for them. */
static bool waited_for_all(const struct family *family) {
    return family->charged_ns >= family->recorded_ns &&
           family->charged_ns - family->recorded_ns < family->unfinished_ns;
}

/* Whoever waited for the process was told its CPU time, so missing_cpu_ns has what it lost. */
static bool is_loss_measured(const struct summary *summary, const struct profile *profile,
                             const struct profile_process *process, const struct family *family) {
    return !process->may_have_paused && !summary->lacks_pieces &&
           summary->other_files_cpu_ns == 0 &&
           (process->was_killed || waited_for_all(family) ||
            (profile->commands.count > 0 && process->pid == summary->first_process->pid));
}

/* By process. With a filter that picks processes, the others have none. The caller frees it. */
static uint64_t *find_shown_cpu_ns(const struct profile *profile, bool is_picked) {
    uint64_t *cpu_ns = memory_zeroed(profile->processes.count, sizeof(*cpu_ns));
    bool *has_samples = memory_zeroed(profile->processes.count, sizeof(*has_samples));
    for (size_t index = 0; index < profile->samples.count; index++) {
        has_samples[profile->threads.items[profile->samples.items[index].thread].process] = true;
    }
    for (size_t index = 0; index < profile->threads.count; index++) {
        const struct profile_thread *thread = &profile->threads.items[index];
        if (is_picked ? has_samples[thread->process]
                      : !profile->processes.items[thread->process].left_out) {
            cpu_ns[thread->process] += thread->cpu_ns;
        }
    }
    free(has_samples);
    return cpu_ns;
}

/* A process loses the last moments of each core that it keeps busy. What was measured is a sum over
 * all processes, and says little of a few. */
static bool may_lack_much_cpu_time(const struct summary *summary, const struct profile *profile) {
    struct map pids = {0};
    struct family *families = sum_families(profile, &pids);
    bool is_picked = summary->kept_processes < summary->processes;
    uint64_t *cpu_ns = find_shown_cpu_ns(profile, is_picked);
    uint64_t span_ns = MAX(profile->span.until_ns - profile->span.from_ns, LAST_WRITE_NS);
    uint64_t shown_ns = 0;
    uint64_t most_ns = 0;
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        const struct family *family = &families[map_find(&pids, process->parent_pid, process->run)];
        shown_ns += cpu_ns[index];
        if (process->unfinished &&
            (is_picked ? cpu_ns[index] > 0
                       : !is_loss_measured(summary, profile, process, family))) {
            most_ns += MAX(LAST_WRITE_NS, cpu_ns[index] / (span_ns / LAST_WRITE_NS));
        }
    }
    free(cpu_ns);
    free(families);
    map_free(&pids);
    return units_percent(most_ns, shown_ns + most_ns) >= NOTABLE_BOUND ||
           (summary->missing_cpu_ns >= LEAST_LOSS_NS &&
            units_percent(summary->missing_cpu_ns, summary->cpu_ns + summary->missing_cpu_ns) >=
                NOTABLE_LOSS);
}

/* Ctrl-C is how a server ends, and SIGTERM how a pool's workers do. That is worth a word above a
 * table only if the last moments are a good part of it. In a heap, the last block may be the one.
 */
static enum finding_rank rank_last_losses(const struct summary *summary,
                                          const struct profile *profile) {
    if (profile->event_type.is_heap) {
        return FINDING_NOTE;
    }
    if (profile->event_type.is_cpu_time) {
        return finding_rank_if(may_lack_much_cpu_time(summary, profile));
    }
    uint64_t span_ns = profile->is_filtered ? 0 : profile->last_ns;
    return finding_rank_if(units_percent(LAST_WRITE_NS, span_ns + LAST_WRITE_NS) >= NOTABLE_BOUND);
}

static void add_last_losses(struct summary *summary, const struct profile *profile) {
    const char *loss = profile->event_type.is_heap
                           ? "the last 100 ms may be missing, or up to 8 MiB of changes if its "
                             "threads were asleep in a wait that the agent does not wrap."
                           : "up to 100 ms a thread may be missing.";
    char *after = memory_format(", so %s", loss);
    enum finding_rank rank = rank_last_losses(summary, profile);
    char *if_unknown = memory_format(" (it still runs, was killed, or exited as Go does)%s", after);
    add_about(summary, profile, has_unknown_fate, rank, "No end is recorded for ", if_unknown);
    add_about(summary, profile, was_killed, rank, "A signal ended ", after);
    free(if_unknown);
    free(after);
}

void unfinished_add_findings(struct summary *summary, const struct profile *profile) {
    add_about(summary, profile, lacks_last_sleep, FINDING_WARNING, "No end is recorded for ",
              ", so its wall time counts up to its last write. If all its threads slept from then "
              "on, that sleep is missing, however long it was.");
    add_last_losses(summary, profile);
    add_about(summary, profile, counts_until_reaped, FINDING_BACKGROUND, "The wall time of ",
              " counts until the parent waited for it, which is too long if the parent was late.");
    char *amount = memory_format("%s of wall time is [unsampled] at the end of ",
                                 units_duration(unfinished_unplaced_ns(profile)).text);
    add_about(summary, profile, has_unplaced_time,
              finding_rank_if(units_percent(unfinished_unplaced_ns(profile), profile->total) >=
                              NOTABLE_LOSS),
              amount,
              ", whose threads had not yet written where they were waiting. A thread that waits "
              "many times a second writes only some of its waits, so look where it waited before.");
    free(amount);
}
