#include "tools/cli/roff.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static void write_escaped(FILE *out, const char *text) {
    bool is_bold = false;
    for (const char *next = text; *next != '\0'; next++) {
        if (*next == '`') {
            is_bold = !is_bold;
            fputs(is_bold ? "\\fB" : "\\fR", out);
        } else if (*next == '\\' || *next == '-') {
            fputs(*next == '-' ? "\\-" : "\\e", out);
        } else {
            /* A line that starts with one of these would be a command to the formatter. */
            bool needs_guard = (next == text || next[-1] == '\n') && strchr(".'", *next) != NULL;
            fprintf(out, "%s%c", needs_guard ? "\\&" : "", *next);
        }
    }
}

static void write_capitals(FILE *out, const char *text) {
    for (; *text != '\0'; text++) {
        fputc(toupper((unsigned char)*text), out);
    }
}

void roff_begin_page(FILE *out, const char *name, const char *summary, const char *synopsis) {
    /* `make uninstall` knows our pages by this line. */
    fputs(".\\\" Generated from xagent --help.\n.TH ", out);
    write_capitals(out, name);
    fputs(" 1 \"\" \"xagent " XAGENT_VERSION "\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\n", out);
    write_escaped(out, name);
    fputs(" \\- ", out);
    write_escaped(out, summary);
    fputc('\n', out);
    roff_write_section(out, "Synopsis", synopsis);
}

void roff_write_section(FILE *out, const char *title, const char *text) {
    fputs(".SH ", out);
    write_capitals(out, title);
    fputc('\n', out);
    if (text[0] == ' ' || strstr(text, "\n ") != NULL) {
        /* Made for the terminal's full width, so it gets little indent. The next title undoes it.
         */
        fputs(".in 3n\n.nf\n", out);
    }
    write_escaped(out, text);
    if (*text != '\0' && strchr(text, '\0')[-1] != '\n') {
        fputc('\n', out);
    }
}

void roff_write_item(FILE *out, const char *term, const char *argument, const char *text) {
    fputs(".TP\n\\fB", out);
    write_escaped(out, term);
    if (argument != NULL) {
        fputs(" \\fI", out);
        write_escaped(out, argument);
    }
    fputs("\\fR\n", out);
    write_escaped(out, text);
    fputc('\n', out);
}
