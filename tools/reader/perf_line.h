/* Splits single lines of `perf script` text into their fields. Nothing says which fields were
 * chosen, and names may hold spaces, so this goes by their shapes and by the widths that perf pads
 * them to. Results point into the line. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_PERF_LINE_H
#define XAGENT_TOOLS_READER_PERF_LINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Empty if the field is absent. */
struct perf_text {
    const char *start;
    size_t size;
};

/* ADDRESS [SYMBOL[+0xOFFSET]] [(FILE)] */
struct perf_frame {
    uint64_t address;
    struct perf_text symbol;
    struct perf_text module;
    bool inlined;
};

/* [COMMAND] [[PID/]TID] [[CPU]] [TIME:] [PERIOD] [EVENT:] [FRAME] */
struct perf_heading {
    struct perf_text command;
    struct perf_text event;
    uint64_t pid;
    uint64_t tid;
    uint64_t time_ns;
    uint64_t period;
    const char *frame; /* NULL if the line has none */
    bool has_pid;
    bool has_tid;
    bool has_time;
    bool has_period;
};

/* FILE:LINE [(inlined)], which follows a frame under `-F +srcline`. */
struct perf_source {
    struct perf_text file;
    uint32_t line;
    bool inlined;
};

/* Any line passes for a heading that has only a command. This returns whether it has enough fields
 * to be sure. */
bool perf_line_heading(const char *line, struct perf_heading *heading);
bool perf_line_frame(const char *line, struct perf_frame *frame);
bool perf_line_source(const char *line, struct perf_source *source);

/* Whether perf may have written the line, and a folded stack would not look so. */
bool perf_line_is_telling(const char *line);

bool perf_text_is(struct perf_text text, const char *string);

#endif
