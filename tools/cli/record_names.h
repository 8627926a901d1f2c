/* Keeps the names that a rebuild would lose, at the end of `xagent record`. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_RECORD_NAMES_H
#define XAGENT_TOOLS_CLI_RECORD_NAMES_H

#include <stdbool.h>

#include "tools/base/string_list.h"

enum record_names { RECORD_NAMES_NONE, RECORD_NAMES_OWN, RECORD_NAMES_ALL };

/* Asks no debuginfod server, now or later in this process. A failure is only a warning, as the
 * recording is good without the names. */
void record_names_keep_own(const struct string_list *files, bool is_quiet);

#endif
