/* The sentences of a summary that are particular to the heap. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_HEAP_FINDINGS_H
#define XAGENT_TOOLS_ANALYSIS_HEAP_FINDINGS_H

#include "tools/analysis/summary.h"

/* "Live 48.2 MiB, peak 120 MiB at 1.20 s; resident ...". The caller frees these two. */
char *heap_describe_sizes(const struct profile *profile);
/* "One sample in 64.0 KiB; the total is within +-2.1% ...". */
char *heap_describe_sampling(const struct summary *summary, const struct profile *profile);

/* Of any sample in the recording; the usual one unless it grew. */
uint64_t heap_largest_interval(const struct summary *summary, const struct profile *profile);

/* Whether a live profile lacks most of what the program held shortly before it exited. */
bool heap_fell_at_exit(const struct profile *profile);

/* Whether the recording has allocations at all, so that an empty profile is an answer. */
bool heap_was_sampled(const struct profile *profile);

/* NULL if the reason is not particular to the heap. */
const char *heap_why_empty(const struct summary *summary, const struct profile *profile);

/* Sets the fields that only a heap has, once the others are known. */
void heap_prepare_summary(struct summary *summary, const struct profile *profile);
void heap_add_findings(struct summary *summary, const struct profile *profile);

#endif
