/* Shows the waits for a lock that never ended, and their cycles, on stdout. The profile's locks
 * should have their names. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_STUCK_H
#define XAGENT_TOOLS_CLI_STUCK_H

#include "tools/base/json.h"
#include "tools/base/terminal.h"
#include "tools/profile/profile.h"

/* A paragraph with an empty line after it; nothing if there are no such waits. */
void stuck_write_text(const struct profile *profile, const struct terminal *terminal);

/* The arrays `stuck` and `deadlocks`. */
void stuck_write_json(struct json *json, const struct profile *profile);

#endif
