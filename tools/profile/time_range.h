/* The range that --time gives, and its place in a recording. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_TIME_RANGE_H
#define XAGENT_TOOLS_PROFILE_TIME_RANGE_H

#include <stdbool.h>
#include <stdint.h>

/* The time that a recording covers, whatever the event and the filters. Only the start is counted
 * from 1970; the rest are after it. All is 0 for an input without times. */
struct time_span {
    uint64_t start_real_ns; /* 0 if unknown, as in the text of perf script */
    uint64_t from_ns;       /* 0, unless the first pieces of a rotating recording are missing */
    uint64_t first_sample_ns;
    uint64_t until_ns; /* excluded */
};

enum time_bound_kind { BOUND_OPEN, BOUND_AFTER_START, BOUND_BEFORE_END, BOUND_CLOCK };

struct time_bound {
    enum time_bound_kind kind;
    int64_t ns;  /* by the clock, after midnight */
    int64_t day; /* since 1970 */
    int64_t zone_seconds;
    bool has_day;
    bool has_zone; /* else it is local time */
};

struct time_range {
    const char *text; /* as it was typed; NULL for no range */
    struct time_bound from;
    struct time_bound until;
};

/* Returns NULL, or what is wrong with the text, in words that follow it. */
const char *time_range_parse(struct time_range *range, const char *text);

bool time_range_has(const struct time_range *range, enum time_bound_kind kind);

/* Whether it can be placed only once the recording's span is known. */
bool time_range_needs_span(const struct time_range *range);

/* Gives times after the start, and UINT64_MAX for an open end. A range that needs the span fails,
 * and says why, if it lies outside the recording or fits it twice. */
bool time_range_place(const struct time_range *range, const struct time_span *span,
                      uint64_t *from_ns, uint64_t *until_ns);

/* A sentence that says what the recording spans instead. The caller frees it. */
char *time_range_explain_outside(const struct time_range *range, const struct time_span *span);

#endif
