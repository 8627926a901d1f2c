/* What a profile measured and how far it can be trusted: the figures and sentences that head every
 * view. A summary owns its findings until summary_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_SUMMARY_H
#define XAGENT_TOOLS_ANALYSIS_SUMMARY_H

#include "tools/analysis/throttling.h"
#include "tools/base/units.h"
#include "tools/profile/profile.h"

/* A warning or a note changes how a table should be read. Only `info` shows the background. */
enum finding_rank { FINDING_BACKGROUND, FINDING_NOTE, FINDING_WARNING };

struct summary_finding {
    char *text; /* a clean sentence, with the remedy if there is one */
    bool is_warning;
    bool is_background;
};

struct summary {
    /* Of the whole recording, whatever the filters. */
    size_t processes; /* distinct pids */
    size_t images;
    size_t unfinished_images;
    size_t threads; /* one that goes on after an exec counts once */
    size_t runs;
    bool lacks_pieces;
    bool has_repeats; /* something was read twice */
    size_t threads_by_clock[FORMAT_CLOCK_HRTIMER + 1];
    uint64_t clock; /* the one that took most samples */
    uint64_t requested_hz;
    double achieved_hz; /* samples a CPU-second; for wall time, a thread-second */
    uint64_t period;    /* of the thread with most samples, in the recorded unit */
    uint64_t recorded_samples;
    uint64_t recorded_total;
    uint64_t recorded_amount; /* the same in the recorded unit, also under --count */
    uint64_t samples_of_all_events;
    uint64_t cpu_ns;
    uint64_t missing_cpu_ns;     /* at least, of children that were not recorded */
    uint64_t other_files_cpu_ns; /* the same, where their own files may just not have been named */
    uint64_t handler_ns;
    uint64_t lost_samples;
    uint64_t throttles;
    bool is_hardware_event;
    uint64_t precise_ip; /* the lowest of any process */
    bool kernel_is_estimate;
    bool interval_adapts;
    bool lacks_ready; /* some wall time does not tell ready from blocked, and has no counts */
    struct throttling throttling;
    bool is_exact;                               /* a heap profile of every call */
    char *none_is_live;                          /* what a sampled heap says if it is empty */
    const struct profile_process *first_process; /* NULL if there is none */

    /* Of the samples that passed the filters. */
    size_t kept_processes;
    size_t kept_threads;
    const struct profile_process *first_kept; /* or else first_process */
    const char *program;                      /* its name */
    uint64_t samples_by_stop[FORMAT_FIRST_STACK];
    uint64_t truncated_stacks;
    uint64_t weight_by_mark[PROFILE_MARK_COUNT]; /* self weight; kernel frames count as [kernel] */
    uint64_t unnamed_weight;                     /* self weight of functions without a symbol */
    uint32_t most_unnamed_module;
    struct profile_estimate estimate;

    ARRAY(struct summary_finding) findings; /* beside the profile's own notes */
};

/* `is_named` is false if the profile was loaded with skip_symbols. */
void summary_build(struct summary *summary, const struct profile *profile, bool is_named);
void summary_free(struct summary *summary);

/* "5 samples, 4 threads, 2 processes", or with filters "5 samples, 1 of 4 threads, 1 of 2
 * processes". For lock holders it leaves out the samples. The caller frees it. */
char *summary_counts(const struct summary *summary, const struct profile *profile,
                     const char *separator);
/* A weight in the profile's unit: "1.23 s", or "4,567". */
struct units_text summary_weight(const struct profile *profile, uint64_t weight);
/* The period that was asked for: "1.00 ms", or "100". */
struct units_text summary_period(const struct summary *summary, const struct profile *profile);
/* "Also recorded: wall. Choose with --event." NULL if there is no other. The caller frees it. */
char *summary_other_events(const struct profile *profile);
/* What the weights are: "CPU time", "wall time", "page-faults". */
const char *summary_measure(const struct profile *profile);
/* "complete", "too_deep" and so on. */
const char *summary_stop_name(enum format_stop stop);
/* Why a profile has no samples, and what to do. */
const char *summary_why_empty(const struct summary *summary, const struct profile *profile);

__attribute__((format(printf, 3, 4))) void
summary_add_finding(struct summary *summary, bool is_warning, const char *format, ...);
__attribute__((format(printf, 3, 4))) void
summary_add_ranked(struct summary *summary, enum finding_rank rank, const char *format, ...);

static inline enum finding_rank finding_rank_if(bool is_notable) {
    return is_notable ? FINDING_WARNING : FINDING_BACKGROUND;
}

/* The part of summary_build that puts the figures into words. */
void summary_add_findings(struct summary *summary, const struct profile *profile);

#endif
