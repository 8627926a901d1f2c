/* What a summary says of the Python in a profile. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_SCRIPT_FINDINGS_H
#define XAGENT_TOOLS_ANALYSIS_SCRIPT_FINDINGS_H

#include "tools/analysis/summary.h"

void script_add_findings(struct summary *summary, const struct profile *profile);

#endif
