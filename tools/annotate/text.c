/* Lays out the rows and paragraphs of `xagent annotate`. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/annotate/view.h"
#include "tools/base/text.h"
#include "tools/base/units.h"

enum { SHARE_WIDTH = 7, SHARES_WIDTH = 2 * (SHARE_WIDTH + 1), GAP = 2, HANGING_INDENT = 4 };
enum { MOST_WRAPS = 4, MOST_CHARACTER_SIZE = 4 };

/* The size of the longest start that fits, which ends before a space if one is near. */
static size_t fitting_size(const char *text, size_t width) {
    size_t size = 0;
    size_t last_space = 0;
    for (size_t used = 0; text[size] != '\0';) {
        uint32_t code;
        char character[MOST_CHARACTER_SIZE + 1] = "";
        size_t length = text_decode(text + size, strnlen(text + size, MOST_CHARACTER_SIZE), &code);
        length = MAX(length, 1);
        memcpy(character, text + size, length);
        if (code == ' ' && used > width / 4) {
            last_space = size;
        }
        used += text_width(character);
        if (used > width) {
            return last_space > 0 ? last_space : size;
        }
        size += length;
    }
    return size;
}

/* Goes on from `column`, where later lines start too, after `hanging` more spaces. */
static void write_wrapped(const struct annotate_view *view, const char *style, const char *text,
                          size_t column, size_t hanging) {
    const char *reset = *style != '\0' ? view->terminal.reset : "";
    for (size_t wraps = 0; wraps == 0 || *text != '\0'; wraps++) {
        size_t start = wraps > 0 ? column + hanging : column;
        size_t room = view->terminal.width - start;
        printf("%*s%s", wraps > 0 ? (int)start : 0, "", style);
        size_t size = wraps < MOST_WRAPS ? fitting_size(text, room) : strlen(text);
        if (wraps < MOST_WRAPS) {
            fwrite(text, 1, size, stdout);
        } else {
            text_write_fitted(stdout, text, room);
        }
        printf("%s\n", reset);
        text += size + strspn(text + size, " ");
    }
}

void annotate_say(const struct annotate_view *view, const char *style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    char *clean = text_clean(text, strlen(text));
    write_wrapped(view, style, clean, 0, 0);
    free(clean);
    free(text);
}

static void write_share(const struct annotate_view *view, uint64_t weight) {
    double percent = units_percent(weight, view->whole);
    const char *heat = terminal_heat(&view->terminal, percent);
    if (weight == 0) {
        printf("%*s ", SHARE_WIDTH, "");
    } else {
        printf("%s%*.2f%%%s ", heat, SHARE_WIDTH - 1, percent,
               *heat != '\0' ? view->terminal.reset : "");
    }
}

void annotate_write_titles(const struct annotate_view *view, const char *label, int label_width,
                           const char *text) {
    printf("%s%*s %*s %*s%*s%s%s\n", view->terminal.bold, SHARE_WIDTH, "Self", SHARE_WIDTH, "Total",
           label_width, label, GAP, "", text, view->terminal.reset);
}

void annotate_write_row(const struct annotate_view *view, const struct annotate_amount *amount,
                        const char *label, int label_width, const char *style, const char *text) {
    write_share(view, amount != NULL ? amount->self : 0);
    write_share(view, amount != NULL ? amount->total : 0);
    printf("%s%*s%s%*s", view->terminal.dim, label_width, label, view->terminal.reset,
           *text != '\0' ? GAP : 0, "");
    size_t column = SHARES_WIDTH + (size_t)label_width + GAP;
    size_t indent = MIN(strspn(text, " "), (view->terminal.width - column) / 3);
    write_wrapped(view, style, text, column, indent + HANGING_INDENT);
}
