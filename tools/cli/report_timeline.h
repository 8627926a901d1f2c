/* The part of `xagent report --timeline` that follows the heading. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_REPORT_TIMELINE_H
#define XAGENT_TOOLS_CLI_REPORT_TIMELINE_H

#include "tools/base/json.h"
#include "tools/base/terminal.h"
#include "tools/profile/profile.h"

/* The profile must have a grid. */
void report_timeline_write_text(const struct profile *profile, const struct terminal *terminal);
void report_timeline_write_json(struct json *json, const struct profile *profile);

#endif
