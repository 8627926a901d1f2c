/* How text on stdout should look. Not signal-safe. */
#ifndef XAGENT_TOOLS_BASE_TERMINAL_H
#define XAGENT_TOOLS_BASE_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>

/* The styles are empty strings unless stdout is a terminal and NO_COLOR is unset or empty. */
struct terminal {
    size_t width; /* the terminal's, else COLUMNS, else 80 */
    const char *bold;
    const char *dim;
    const char *red;
    const char *green;
    const char *yellow;
    const char *reset;
};

struct terminal terminal_for_stdout(void);

/* The style of a share of the profile: red if hot, yellow if warm, else none. */
const char *terminal_heat(const struct terminal *terminal, double percent);

/* Writes clean text to stdout, wrapped and indented past `lead`. */
__attribute__((format(printf, 3, 4))) void
terminal_write_line(const struct terminal *terminal, const char *lead, const char *format, ...);
void terminal_write_note(const struct terminal *terminal, const char *text, bool is_warning);

#endif
