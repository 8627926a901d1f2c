/* The outcome of --fail-above, in words. The caller frees each text. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_DIFF_VERDICT_H
#define XAGENT_TOOLS_CLI_DIFF_VERDICT_H

#include "tools/analysis/diff_gate.h"

/* "PASS" or "FAIL", which is not to be freed. */
const char *diff_verdict_word(const struct diff_gate *gate);

/* The sentence that follows that word. */
char *diff_verdict_reason(const struct diff *diff, const struct diff_gate *gate);
/* Why a PASS may be wrong, or NULL. */
char *diff_verdict_doubt(const struct diff *diff, const struct diff_gate *gate);

/* What follows a name: "grew by 50.0% in CPU time". */
char *diff_verdict_growth(const struct diff *diff, const struct diff_change *weight);

/* Names the regressions on stderr, so that a CI log has them whatever the format. If there are
 * none, it warns of those that may have been missed. */
void diff_verdict_tell(const struct diff *diff, const struct diff_gate *gate);

#endif
