/* The lines that head a view on stdout: what was measured, at what real rate, what is missing, and
 * the remedies. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_HEADING_H
#define XAGENT_TOOLS_CLI_HEADING_H

#include "tools/analysis/summary.h"
#include "tools/base/json.h"
#include "tools/base/terminal.h"

void heading_write(const struct profile *profile, const struct summary *summary,
                   const struct terminal *terminal);

/* The agent's notes and the summary's findings. Above a table, the background is left out. */
void heading_write_notes(const struct profile *profile, const struct summary *summary,
                         const struct terminal *terminal, bool with_background);

/* The array "notes": every note and finding, those of the reader and the symbolizer too. */
void heading_write_json_throttling(struct json *json, const struct summary *summary);
void heading_write_json_notes(struct json *json, const struct profile *profile,
                              const struct summary *summary);

/* For output that has no heading: puts the summary's warnings on stderr. */
void heading_warn(const struct profile *profile, const struct summary *summary);
/* The same without the summary's findings. */
void heading_warn_of_notes(const struct profile *profile);

/* The keys `event`, `events` and `unit`. */
void heading_write_json_events(struct json *json, const struct profile *profile);

/* The keys `margin` and `heap`, if the profile is of the heap. */
void heading_write_json_heap(struct json *json, const struct profile *profile,
                             const struct summary *summary);

#endif
