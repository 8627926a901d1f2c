#include "tools/base/terminal.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tools/base/memory.h"
#include "tools/base/text.h"

enum { DEFAULT_WIDTH = 80, LEAST_WIDTH = 60, MOST_WIDTH = 1000, HOT = 10, WARM = 2 };

static size_t find_width(void) {
    struct winsize size;
    const char *columns = getenv("COLUMNS");
    long width = columns != NULL ? strtol(columns, NULL, 10) : 0;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
        width = size.ws_col;
    }
    if (width <= 0) {
        return DEFAULT_WIDTH;
    }
    return width < LEAST_WIDTH ? LEAST_WIDTH : width > MOST_WIDTH ? MOST_WIDTH : (size_t)width;
}

static bool wants_colour(void) {
    const char *no_colour = getenv("NO_COLOR");
    const char *kind = getenv("TERM");
    return isatty(STDOUT_FILENO) && (no_colour == NULL || *no_colour == '\0') &&
           (kind == NULL || strcmp(kind, "dumb") != 0);
}

struct terminal terminal_for_stdout(void) {
    if (!wants_colour()) {
        return (struct terminal){find_width(), "", "", "", "", "", ""};
    }
    return (struct terminal){find_width(), "\033[1m",  "\033[2m", "\033[31m",
                             "\033[32m",   "\033[33m", "\033[0m"};
}

const char *terminal_heat(const struct terminal *terminal, double percent) {
    return percent >= HOT ? terminal->red : percent >= WARM ? terminal->yellow : "";
}

void terminal_write_line(const struct terminal *terminal, const char *lead, const char *format,
                         ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    text_write_wrapped(stdout, lead, text, terminal->width);
    free(text);
}

void terminal_write_note(const struct terminal *terminal, const char *text, bool is_warning) {
    fputs(is_warning ? terminal->yellow : terminal->dim, stdout);
    text_write_wrapped(stdout, is_warning ? "Warning: " : "Note: ", text, terminal->width);
    fputs(terminal->reset, stdout);
}
