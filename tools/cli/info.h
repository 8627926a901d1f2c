/* The two ways in which `xagent info` writes to stdout. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_INFO_H
#define XAGENT_TOOLS_CLI_INFO_H

#include "tools/analysis/summary.h"

void info_write_text(const struct profile *profile, const struct summary *summary);
void info_write_json(const struct profile *profile, const struct summary *summary);

#endif
