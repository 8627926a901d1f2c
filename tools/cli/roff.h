/* Writes the parts of a man page. All texts are plain, but `backquotes` make bold. Not
 * signal-safe. */
#ifndef XAGENT_TOOLS_CLI_ROFF_H
#define XAGENT_TOOLS_CLI_ROFF_H

#include <stdio.h>

void roff_begin_page(FILE *out, const char *name, const char *summary, const char *synopsis);

/* An empty line in `text` parts paragraphs. Text with indented lines is a table, and is not
 * refilled. */
void roff_write_section(FILE *out, const char *title, const char *text);

/* An entry of a list. `argument` may be NULL. */
void roff_write_item(FILE *out, const char *term, const char *argument, const char *text);

#endif
