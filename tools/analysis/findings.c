/* The sentences of a summary: what is missing from a profile, why, and what to do. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/shared/go_cgo.h"
#include "tools/analysis/heap_findings.h"
#include "tools/analysis/lock_findings.h"
#include "tools/analysis/runtimes.h"
#include "tools/analysis/script_findings.h"
#include "tools/analysis/summary.h"
#include "tools/analysis/unfinished.h"
#include "tools/base/text.h"

/* Shares, in percent, from which a finding is a warning. */
enum {
    NOTABLE_CUT = 1,
    NOTABLE_UNNAMED = 1,
    NOTABLE_UNSAMPLED = 10,
    NOTABLE_KERNEL = 5,
    NOTABLE_SHORTFALL = 10,
    NOTABLE_MISSING = 5,
    FEW_SAMPLES = 100,
};

#define LEAST_SHOWN_SHARE 0.1

static const struct stop_description {
    const char *name;
    const char *explanation;
} stops[FORMAT_FIRST_STACK] = {
    [FORMAT_STOP_COMPLETE] = {"complete", ""},
    [FORMAT_STOP_TOO_DEEP] = {"too_deep", "they were deeper than the agent walks. Self time is "
                                          "right; the outer callers' totals are too low"},
    [FORMAT_STOP_NO_TABLE] = {"no_table", "code had no unwind table and no frame pointer"},
    [FORMAT_STOP_BAD_MEMORY] = {"bad_memory", "the stack could not be read. If you recorded with "
                                              "--unwind fp, use --unwind auto"},
    [FORMAT_STOP_BAD_FRAME] = {"bad_frame", "a frame made no sense, as in assembly without CFI. If "
                                            "you recorded with --unwind fp, use --unwind auto"},
    [FORMAT_STOP_UNSUPPORTED] = {"no_libunwind",
                                 "a frame's rule could not be followed. Record with --unwind "
                                 "dwarf, or without it if it was used"},
    [FORMAT_STOP_BRANCH_DEPTH] = {"branch_depth",
                                  "the CPU's last-branch records did not reach the "
                                  "first frame. Use --unwind auto for whole stacks"},
    [PROFILE_STOP_UNSTATED] = {"unstated", "the input marks them so"},
    [FORMAT_STOP_DAMAGED] = {"damaged", "their callers were in a damaged part of the recording"},
};

static const struct stop_description *describe_stop(size_t stop) {
    static const struct stop_description other = {"other", "of a cause that is new to this xagent"};
    return stops[stop].name != NULL ? &stops[stop] : &other;
}

const char *summary_stop_name(enum format_stop stop) {
    return describe_stop(stop)->name;
}

__attribute__((format(printf, 3, 4))) void
summary_add_finding(struct summary *summary, bool is_warning, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    *ARRAY_APPEND(summary->findings) =
        (struct summary_finding){memory_vformat(format, arguments), is_warning, false};
    va_end(arguments);
}

__attribute__((format(printf, 3, 4))) void
summary_add_ranked(struct summary *summary, enum finding_rank rank, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    *ARRAY_APPEND(summary->findings) = (struct summary_finding){
        memory_vformat(format, arguments), rank == FINDING_WARNING, rank == FINDING_BACKGROUND};
    va_end(arguments);
}

static bool has_wall_time(const struct profile *profile) {
    bool has_it = false;
    for (size_t index = 0; index < profile->events.count; index++) {
        has_it |= event_type_find(profile->events.items[index]).includes_sleep;
    }
    return has_it;
}

static const char *why_empty_and_unfinished(const struct profile *profile) {
    bool is_killed = true;
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        is_killed &= !process->unfinished || process->was_killed;
    }
    if (has_wall_time(profile)) {
        return is_killed ? "No samples: the program was killed before it had written any."
                         : "No samples: the program is still running, or was killed, and has "
                           "written none.";
    }
    return is_killed ? "No samples: the program was killed before it had written any. It may have "
                       "been idle; -e wall samples sleeping threads too."
                     : "No samples: the program is still running, or was killed, and has written "
                       "none. It "
                       "may have been idle; -e wall samples sleeping threads too.";
}

static const char *why_no_contention(const struct summary *summary, const struct profile *profile) {
    if (summary->threads == 0) {
        return "No samples: sampling never started. It was paused, or its delay had not run out.";
    }
    if (profile->stuck.count > 0 ||
        profile_event_total(profile, profile->recorded_event).samples > 0) {
        return "No samples: the contention was too slight, or ends in another part of the "
               "recording.";
    }
    return "No lock was contended, or too briefly to be sampled. `-e wall` shows other waits, such "
           "as those for a condition (with the retaking of its mutex), a semaphore or a lock of "
           "the program's own making.";
}

static bool is_empty_for_lack_of_cgo(const struct summary *summary, const struct profile *profile) {
    bool lacks_cgo = false;
    for (size_t index = 0; index < profile->notes.count; index++) {
        lacks_cgo |= strstr(profile->notes.items[index].text, GO_LACKS_CGO) != NULL;
    }
    return lacks_cgo && summary->recorded_samples == 0;
}

const char *summary_why_empty(const struct summary *summary, const struct profile *profile) {
    if (summary->recorded_samples > 0 || (profile->is_filtered && summary->recorded_total > 0)) {
        return "No samples pass the filters. `xagent info` lists the threads and the time span.";
    }
    if (is_empty_for_lack_of_cgo(summary, profile)) {
        return "No samples: the Go program was built without cgo.";
    }
    if (profile->imported_from != NULL) {
        return "No samples: the file has none of this event.";
    }
    if (profile->is_folded) {
        return "No samples: every count in the folded text is 0.";
    }
    if (profile->damaged_bytes > 0 || profile->lost_chunks > 0) {
        return "No samples are in the part of the recording that is intact.";
    }
    if (profile->event_type.view == EVENT_VIEW_BLOCKED &&
        profile_event_total(profile, profile->recorded_event).samples > 0) {
        return "No samples: no thread was blocked. --event wall shows where the time went.";
    }
    if (summary->lost_samples > 0) {
        return "No samples: the agent lost all that it took.";
    }
    if (profile->event_type.is_lock) {
        return why_no_contention(summary, profile);
    }
    const char *of_heap = profile->event_type.is_heap ? heap_why_empty(summary, profile) : NULL;
    if (of_heap != NULL) {
        return of_heap;
    }
    if (summary->clock == FORMAT_CLOCK_NONE && !profile->event_type.is_heap) {
        return "No samples: no clock was started. `xagent doctor` says what works on a machine.";
    }
    if (summary->unfinished_images > 0 && !profile->event_type.is_heap) {
        return why_empty_and_unfinished(profile);
    }
    if (summary->lacks_pieces) {
        return "No samples are in this piece of the recording. Name its folder to read them all.";
    }
    if (summary->threads == 0 && (summary->cpu_ns == 0 || profile->event_type.is_heap)) {
        return "No samples: sampling never started. It was paused, or its delay had not run out.";
    }
    if (!profile->recorded_unit->is_time) {
        return "No samples: the event occurred too seldom. Record for longer, or use a smaller "
               "--period.";
    }
    if (summary->recorded_amount >= UNITS_NS_PER_SECOND / 10) {
        return "No samples: the time went where the agent cannot sample, such as into libraries' "
               "constructors, or into threads that block signals.";
    }
    if (has_wall_time(profile)) {
        return profile->event_type.includes_sleep
                   ? "No samples: the program ran too briefly. Run it for longer, or raise the "
                     "rate with -F."
                   : "No samples: the program used too little CPU time while it was recorded. "
                     "`xagent report --event wall` shows where it waited.";
    }
    return "No samples: the program ran too briefly, or used too little CPU time while it was "
           "recorded. Run it for longer, raise the rate with -F, or use -e wall to see it wait.";
}

static void find_cut_stacks(struct summary *summary, const struct profile *profile) {
    size_t commonest = FORMAT_STOP_COMPLETE + 1;
    for (size_t stop = commonest; stop < FORMAT_FIRST_STACK; stop++) {
        if (summary->samples_by_stop[stop] > summary->samples_by_stop[commonest]) {
            commonest = stop;
        }
    }
    double share = units_percent(summary->truncated_stacks, profile->sample_count);
    bool is_only = summary->samples_by_stop[commonest] == summary->truncated_stacks;
    if (summary->truncated_stacks > 0) {
        const char *remedy =
            commonest == FORMAT_STOP_NO_TABLE ? runtime_remedy_for_no_table(profile) : NULL;
        summary_add_ranked(
            summary, finding_rank_if(share >= NOTABLE_CUT),
            "%s%.1f%% of stacks are cut and show under [truncated], %sbecause %s%s%s.",
            share < LEAST_SHOWN_SHARE ? "Under " : "", MAX(share, LEAST_SHOWN_SHARE),
            is_only ? "" : "mostly ", describe_stop(commonest)->explanation,
            remedy != NULL ? ". " : "", remedy != NULL ? remedy : "");
    }
}

static void find_unnamed(struct summary *summary, const struct profile *profile) {
    const struct profile_module *module = &profile->modules.items[summary->most_unnamed_module];
    const char *remedy = "If the file is still there and unchanged, install its debug package, set "
                         "DEBUGINFOD_URLS, or use --debug-dir";
    if (profile->imported_from != NULL) {
        remedy = "The file has only addresses there. Write it again where the binaries and their "
                 "symbols are";
    } else if (module->kind == PROFILE_MODULE_JIT) {
        remedy = runtime_of_process(profile, module->process)->without_names;
    } else if (module->kind == PROFILE_MODULE_KERNEL) {
        remedy = "Report as root, before the machine restarts";
    } else if (module->kind == PROFILE_MODULE_LOST) {
        remedy = "The recording does not say which file that is";
    } else {
        const char *fitting = runtime_remedy_for_stripped(profile, module);
        remedy = fitting != NULL ? fitting : remedy;
    }
    double share = units_percent(summary->unnamed_weight, profile->total);
    if (share >= NOTABLE_UNNAMED) {
        summary_add_finding(
            summary, true,
            "%.1f%% of the total is in functions without a name, above all in %s. %s.", share,
            *module->name != '\0' ? module->name : "code outside any file", remedy);
    }
}

static void find_interpreter(struct summary *summary, const struct profile *profile) {
    const struct runtime *runtime = runtime_hiding_script(profile);
    if (runtime->hides_script) {
        summary_add_finding(summary, false,
                            "This shows the C functions of the %s interpreter, not the script's.",
                            runtime->name);
    }
}

static void find_missing_pieces(struct summary *summary, const struct profile *profile) {
    if (summary->has_repeats) {
        summary_add_finding(summary, true,
                            "The same recording was given more than once, and counts each time.");
    } else if (summary->lacks_pieces && profile->damaged_bytes == 0 && profile->lost_chunks == 0) {
        summary_add_finding(
            summary, false,
            "This is part of a rotating recording. Its other pieces were not named, or were "
            "deleted to stay within --keep.");
    }
}

/* The kernel takes a process down after its last write, so a little of each is always missing: a
 * millisecond, and up to 0.2 ms for each megabyte. */
static bool is_notable_gap(const struct summary *summary, const struct profile *profile,
                           uint64_t gap_ns) {
    const double least_ns = 20e6;
    uint64_t largest_kb = 0;
    for (size_t index = 0; index < profile->processes.count; index++) {
        largest_kb = MAX(largest_kb, profile->processes.items[index].largest_child_kb);
    }
    for (size_t index = 0; index < profile->commands.count; index++) {
        largest_kb = MAX(largest_kb, profile->commands.items[index].largest_kb);
    }
    double teardown_ns = 1e6 + 200 * (double)largest_kb;
    return (double)gap_ns >= least_ns + (double)summary->images * teardown_ns &&
           units_percent(gap_ns, summary->cpu_ns + gap_ns) >= NOTABLE_MISSING;
}

static bool leaves_children(const struct profile *profile) {
    bool leaves = false;
    for (size_t index = 0; index < profile->processes.count; index++) {
        leaves |= profile->processes.items[index].leaves_children;
    }
    for (size_t index = 0; index < profile->commands.count; index++) {
        leaves |= profile->commands.items[index].leaves_children;
    }
    return leaves;
}

static bool has_clock(const struct profile *profile) {
    bool has_it = false;
    for (size_t index = 0; index < profile->events.count; index++) {
        has_it |= event_type_find(profile->events.items[index]).is_cpu_time;
    }
    return has_it || has_wall_time(profile);
}

/* A killed thread loses the time since its last write. Without a clock, a thread writes only as
 * its heap changes, so that time has no bound. */
static bool kills_explain_gap(const struct summary *summary, const struct profile *profile) {
    const uint64_t kill_loss_ns = UNITS_NS_PER_SECOND / 10;
    uint64_t cut_threads = summary->unfinished_images;
    for (size_t index = 0; index < profile->threads.count; index++) {
        const struct profile_thread *thread = &profile->threads.items[index];
        const struct profile_process *process = &profile->processes.items[thread->process];
        cut_threads += process->unfinished && thread->serial != 0 && thread->tid != process->pid;
    }
    return summary->missing_cpu_ns <= cut_threads * kill_loss_ns ||
           (cut_threads > 0 && profile->event_type.is_heap && !has_clock(profile));
}

static const char *missing_time_cause(const struct profile *profile) {
    if (leaves_children(profile)) {
        return "--no-follow (XAGENT_NO_FOLLOW) leaves out children with their own environment. "
               "Statically linked programs are never recorded.";
    }
    return "To be recorded, a program must be dynamically linked, keep the agent in LD_PRELOAD, "
           "and be able to write the file. A Go program must use cgo. `xagent info` names those "
           "that the agent saw start.";
}

static void find_missing_children(struct summary *summary, const struct profile *profile) {
    uint64_t missing_ns = summary->missing_cpu_ns;
    if (is_notable_gap(summary, profile, missing_ns) && !kills_explain_gap(summary, profile)) {
        summary_add_finding(
            summary, true,
            "At least %s of CPU time (%.0f%% of the run) went to processes that are not in the "
            "recording, or not to their end. %s",
            units_duration(missing_ns).text,
            units_percent(missing_ns, summary->cpu_ns + missing_ns), missing_time_cause(profile));
    }
    if (is_notable_gap(summary, profile, summary->other_files_cpu_ns)) {
        summary_add_finding(
            summary, false,
            "Child processes used %s of CPU time that is not shown here. Each writes its own "
            "file; if you named them all, some children were not recorded.",
            units_duration(summary->other_files_cpu_ns).text);
    }
}

/* Such threads follow the kernel's tick, whatever rate was asked for. */
static bool has_timer_threads(const struct summary *summary) {
    return summary->threads_by_clock[FORMAT_CLOCK_TIMER] > 0;
}

/* The user-only perf clock takes no samples in the kernel, which lowers the rate for each
 * CPU-second. */
static void find_lower_rate(struct summary *summary, const struct profile *profile) {
    double kernel = units_percent(summary->weight_by_mark[PROFILE_MARK_KERNEL], profile->total);
    if (summary->clock == FORMAT_CLOCK_PERF && summary->kernel_is_estimate &&
        !profile->is_filtered && kernel >= NOTABLE_KERNEL) {
        summary_add_ranked(
            summary, FINDING_BACKGROUND,
            "%.0f%% of the time is in the kernel, which only the tick samples. That lowers the "
            "rate%s.",
            kernel, has_timer_threads(summary) ? "" : "; user code has the full rate");
    }
}

static const char *unsampled_remedy(const struct summary *summary, const struct profile *profile) {
    if (!profile->recorded_unit->is_time) {
        return "";
    }
    return has_timer_threads(summary)
               ? " For threads that the timer's tick keeps missing, try --clock hrtimer."
               : " A higher rate (-F) sees more of short threads.";
}

static bool wakes_sleepers(const struct summary *summary, const struct profile *profile) {
    return (summary->clock == FORMAT_CLOCK_HRTIMER || has_wall_time(profile)) &&
           profile->event_type.is_cpu_time;
}

/* Starting a few processes takes some milliseconds, which says nothing about the program. */
static bool is_much_unsampled(const struct summary *summary, const struct profile *profile) {
    uint64_t weight = summary->weight_by_mark[PROFILE_MARK_UNSAMPLED];
    weight -= MIN(weight, unfinished_unplaced_ns(profile));
    return profile->sample_count > 0 &&
           units_percent(weight, profile->total) >= NOTABLE_UNSAMPLED &&
           (!profile->unit->is_time || weight >= UNITS_NS_PER_SECOND / 10);
}

static void find_losses(struct summary *summary, const struct profile *profile) {
    if (summary->lost_samples > 0 && profile->event_type.is_lock) {
        summary_add_finding(summary, true, "The agent lost %s sample%s, so the totals are too low.",
                            units_count(summary->lost_samples).text,
                            text_plural(summary->lost_samples));
    } else if (summary->lost_samples > 0) {
        summary_add_finding(
            summary, true,
            "The agent lost %s sample%s, whose weight shows as [unsampled]. A lower rate (-F) "
            "loses fewer.",
            units_count(summary->lost_samples).text, text_plural(summary->lost_samples));
    }
    if (summary->throttles > 0) {
        summary_add_finding(
            summary, true,
            "The kernel throttled the event %s time%s, and took no samples meanwhile. Lower the "
            "rate (-F), or raise kernel.perf_event_max_sample_rate.",
            units_count(summary->throttles).text, text_plural(summary->throttles));
    }
    unfinished_add_findings(summary, profile);
    double unsampled =
        units_percent(summary->weight_by_mark[PROFILE_MARK_UNSAMPLED], profile->total);
    if (is_much_unsampled(summary, profile)) {
        summary_add_finding(
            summary, true,
            "%.1f%% of the total is [unsampled]: it was used, but no sample saw it, as in the "
            "loader and libraries' constructors, in threads that block signals, and at the start "
            "and end of each thread and process, where the agent's own set-up counts too.%s%s",
            unsampled, unsampled_remedy(summary, profile),
            wakes_sleepers(summary, profile) ? " With wall or hrtimer, it also holds the cost of "
                                               "waking threads to see where they sleep."
                                             : "");
    }
    double charged = units_percent(summary->recorded_amount, summary->cpu_ns);
    if (profile->event_type.is_cpu_time && summary->recorded_samples >= FEW_SAMPLES &&
        summary->cpu_ns > 0 && fabs(charged - 100) >= NOTABLE_SHORTFALL) {
        summary_add_finding(
            summary, true, "The profile holds %s, but the kernel charged %s of CPU time.",
            units_duration(summary->recorded_amount).text, units_duration(summary->cpu_ns).text);
    }
}

static void find_precision(struct summary *summary, const struct profile *profile) {
    static const char *const skids[] = {
        "a sample may land any number of instructions after the event, so trust functions more "
        "than lines",
        "a sample lands a constant distance after the event (constant skid)",
        "the CPU was asked for the very instruction (no skid), and nearly always gives it",
        "a sample lands on the very instruction (no skid)",
    };
    if (summary->is_hardware_event && summary->precise_ip < COUNT_OF(skids)) {
        summary_add_finding(summary, summary->precise_ip == 0, "precise_ip is %" PRIu64 "%s: %s.",
                            summary->precise_ip, summary->precise_ip == 0 ? " (any skid)" : "",
                            skids[summary->precise_ip]);
    }
    if (summary->kernel_is_estimate && summary->weight_by_mark[PROFILE_MARK_KERNEL] > 0) {
        summary_add_ranked(
            summary, FINDING_BACKGROUND,
            "The split between user time and [kernel] is an estimate; their sum is measured.");
    }
    if (profile->sample_count > 0 && profile->sample_count < FEW_SAMPLES && !profile->is_folded &&
        !profile->event_type.includes_sleep) {
        summary_add_finding(
            summary, false,
            "With so few samples the shares are rough. Record for longer, or raise the rate (-F).");
    }
}

static void find_waits_for_cpu(struct summary *summary, const struct profile *profile) {
    const struct throttling *throttling = &summary->throttling;
    if (throttling->throttled_periods > 0) {
        summary_add_finding(
            summary, true,
            "The CPU limit of the control group throttled it in %s of %s periods, for %s over all "
            "CPUs. Threads are [ready] meanwhile. Raise the limit, or run fewer threads at once.",
            units_count(throttling->throttled_periods).text, units_count(throttling->periods).text,
            units_duration(throttling->throttled_ns).text);
    }
    if (summary->lacks_ready && profile->sample_count > 0) {
        summary_add_finding(
            summary, false,
            "An older agent recorded this, so its time off the CPU cannot be divided: a wait for "
            "a CPU counts as blocked, and waits that follow each other at one place count as one.");
    }
}

static void find_mixtures(struct summary *summary, const struct profile *profile) {
    for (size_t clock = 0; clock < COUNT_OF(summary->threads_by_clock); clock++) {
        size_t count = summary->threads_by_clock[clock];
        if (clock != summary->clock && count > 0) {
            const char *reason = clock == FORMAT_CLOCK_TIMER
                                     ? " It stands in for perf in brief threads and where perf "
                                       "fails, at no more than the rate of the kernel's tick."
                                     : "";
            summary_add_ranked(summary, finding_rank_if(clock == FORMAT_CLOCK_NONE),
                               "%zu of %zu threads had the clock '%s', not '%s'.%s", count,
                               summary->threads, profile_clock_name(clock),
                               profile_clock_name(summary->clock), reason);
        }
    }
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        if (!process->left_out && process->requested_hz != 0 &&
            process->requested_hz != summary->requested_hz) {
            summary_add_ranked(summary, FINDING_BACKGROUND,
                               "Not all processes asked for the same rate. Weights allow for it.");
            return;
        }
    }
}

void summary_add_findings(struct summary *summary, const struct profile *profile) {
    if (profile->event_type.is_heap) {
        heap_prepare_summary(summary, profile);
    }
    if (profile->sample_count == 0) {
        summary_add_finding(summary, !lock_was_watched(summary, profile), "%s",
                            summary_why_empty(summary, profile));
    }
    /* Other findings would guess at other causes. */
    if (is_empty_for_lack_of_cgo(summary, profile)) {
        return;
    }
    if (profile->imported_from != NULL) {
        find_cut_stacks(summary, profile);
        find_unnamed(summary, profile);
        return;
    }
    lock_add_findings(summary, profile);
    script_add_findings(summary, profile);
    find_cut_stacks(summary, profile);
    find_unnamed(summary, profile);
    find_interpreter(summary, profile);
    find_missing_pieces(summary, profile);
    find_missing_children(summary, profile);
    find_losses(summary, profile);
    if (profile->event_type.is_heap) {
        heap_add_findings(summary, profile);
        return;
    }
    if (profile->event_type.is_lock) {
        return;
    }
    find_lower_rate(summary, profile);
    find_precision(summary, profile);
    find_waits_for_cpu(summary, profile);
    find_mixtures(summary, profile);
}
