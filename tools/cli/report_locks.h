/* `xagent report --by lock`, on stdout. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_REPORT_LOCKS_H
#define XAGENT_TOOLS_CLI_REPORT_LOCKS_H

#include "tools/cli/reading.h"

struct lock_report_options {
    size_t most_rows;
    double least_percent;
    bool json;
};

/* Says why if it fails. */
bool report_locks(struct cli_reading *reading, struct cli_operands files,
                  struct lock_report_options options);

#endif
