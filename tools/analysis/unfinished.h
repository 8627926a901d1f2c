/* The findings about process images whose end is not recorded. For findings.c. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_UNFINISHED_H
#define XAGENT_TOOLS_ANALYSIS_UNFINISHED_H

#include "tools/analysis/summary.h"

void unfinished_add_findings(struct summary *summary, const struct profile *profile);

/* The wall time that is [unsampled] because threads had not written where they were waiting. */
uint64_t unfinished_unplaced_ns(const struct profile *profile);

#endif
