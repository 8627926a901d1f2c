/* The --format and -o options of `xagent diff`. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_DIFF_FILE_H
#define XAGENT_TOOLS_CLI_DIFF_FILE_H

#include "tools/cli/diff_view.h"

enum diff_format { DIFF_HTML, DIFF_SVG, DIFF_MARKDOWN, DIFF_NO_FORMAT };

extern const char *const diff_format_names[DIFF_NO_FORMAT + 1]; /* ends with NULL */

/* Either may be NULL. Wrong usage ends the process. */
enum diff_format diff_file_choose(const char *format, const char *path);

/* Puts the diff's warnings on stderr too. Says why if it fails. */
bool diff_file_write(const struct diff_view *view, enum diff_format format, const char *path);

#endif
