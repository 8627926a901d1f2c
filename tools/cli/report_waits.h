/* The report of a wall or wait profile: its states, and the sites that it waited at.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_REPORT_WAITS_H
#define XAGENT_TOOLS_CLI_REPORT_WAITS_H

#include "tools/base/json.h"
#include "tools/base/terminal.h"
#include "tools/cli/report.h"

/* What follows the heading. */
void report_waits_write_text(const struct report *report, const struct terminal *terminal);
/* Adds keys to the open object. */
void report_waits_write_json(struct json *json, const struct report *report);

#endif
