/* A time of day names one moment on each day, and two in the hour after clocks are set back. So all
 * readings of a range are tried, and exactly one of them must touch the recording. */
#include "tools/profile/time_range.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "tools/base/local_time.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/base/units.h"

#define SECOND_NS LOCAL_TIME_SECOND_NS
#define DAY_NS LOCAL_TIME_DAY_NS
/* In the year 2200. Up to there, no sum below overflows. */
#define LATEST_NS (84000 * DAY_NS)

enum { MOST_READINGS = 2, MINUTE_SECONDS = 60, HOUR_SECONDS = 3600 };

/* Each of these returns what follows the part that it has read, or NULL if that is malformed. */

static const char *parse_date(const char *text, struct time_bound *bound) {
    struct tm date = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    if (rest == NULL) {
        return text;
    }
    int day_of_month = date.tm_mday;
    bound->day = timegm(&date) / (DAY_NS / SECOND_NS);
    bound->has_day = true;
    bool exists =
        date.tm_mday == day_of_month && bound->day >= 0 && bound->day < LATEST_NS / DAY_NS;
    return exists ? rest + (*rest == 'T') : NULL;
}

static const char *parse_time_of_day(const char *text, struct time_bound *bound) {
    struct tm clock = {0};
    const char *rest = strptime(text, "%H:%M", &clock);
    bool has_seconds = rest != NULL && *rest == ':';
    rest = has_seconds ? strptime(rest, ":%S", &clock) : rest;
    bound->ns =
        (clock.tm_hour * HOUR_SECONDS + clock.tm_min * MINUTE_SECONDS + clock.tm_sec) * SECOND_NS;
    if (rest != NULL && has_seconds && (*rest == '.' || *rest == ',')) {
        for (int64_t place = SECOND_NS / 10; isdigit((unsigned char)*++rest); place /= 10) {
            bound->ns += (*rest - '0') * place;
        }
    }
    return rest;
}

static const char *parse_zone(const char *text, struct time_bound *bound) {
    struct tm zone = {0};
    text += strspn(text, " ");
    bound->has_zone = *text != '\0';
    const char *rest = strncmp(text, "UTC", strlen("UTC")) == 0 ? text + strlen("UTC")
                       : bound->has_zone                        ? strptime(text, "%z", &zone)
                                                                : text;
    bound->zone_seconds = zone.tm_gmtoff;
    return rest;
}

static bool parse_clock(const char *text, struct time_bound *bound) {
    bound->kind = BOUND_CLOCK;
    const char *rest = parse_date(text, bound);
    rest =
        rest != NULL && (!bound->has_day || *rest != '\0') ? parse_time_of_day(rest, bound) : rest;
    rest = rest != NULL ? parse_zone(rest, bound) : NULL;
    return rest != NULL && rest[strspn(rest, " ")] == '\0';
}

static bool parse_bound(const char *start, size_t size, struct time_bound *bound) {
    char *copy = memory_format("%.*s", (int)size, start);
    const char *text = copy + strspn(copy, " ");
    uint64_t ns = 0;
    bool parsed = true;
    if (units_parse_duration(text + (*text == '-'), &ns)) {
        bound->kind = *text == '-' ? BOUND_BEFORE_END : BOUND_AFTER_START;
        bound->ns = (int64_t)ns;
    } else if (*text != '\0') {
        parsed = parse_clock(text, bound);
    }
    free(copy);
    return parsed;
}

static int64_t days_between(const struct time_range *range) {
    if (range->from.has_day && range->until.has_day) {
        return range->until.day - range->from.day;
    }
    return range->until.ns - range->until.zone_seconds * SECOND_NS <=
           range->from.ns - range->from.zone_seconds * SECOND_NS;
}

static const char *check_clocks(struct time_range *range) {
    struct time_bound *from = &range->from;
    struct time_bound *until = &range->until;
    if (from->has_zone != until->has_zone) {
        from->zone_seconds = until->zone_seconds = from->zone_seconds + until->zone_seconds;
        from->has_zone = until->has_zone = true;
    }
    int64_t days = days_between(range);
    int64_t length_ns = days * DAY_NS + until->ns - from->ns -
                        (until->zone_seconds - from->zone_seconds) * SECOND_NS;
    if (from->has_day && until->has_day) {
        return length_ns > 0 ? NULL : "does not end after it starts";
    }
    if (days > 0 && length_ns > DAY_NS / 2) {
        return "does not end after it starts. Over midnight, more than 12 hours need both dates";
    }
    from->day = until->has_day ? until->day - days : from->day;
    until->day = from->day + days;
    from->has_day = until->has_day = from->has_day || until->has_day;
    return NULL;
}

const char *time_range_parse(struct time_range *range, const char *text) {
    *range = (struct time_range){.text = text};
    const char *dots = strstr(text, "..");
    const char *separator = dots != NULL ? dots : strpbrk(text, ",-");
    const char *end = separator != NULL ? separator + (dots != NULL ? 2 : 1) : NULL;
    if (end == NULL || !parse_bound(text, (size_t)(separator - text), &range->from) ||
        !parse_bound(end, strlen(end), &range->until)) {
        return "is not a range such as 1.5..4, 500ms.., -30s.., 14:03:10..14:03:12 or "
               "2024-01-31T14:00..15:00";
    }
    const struct time_bound *from = &range->from;
    const struct time_bound *until = &range->until;
    if (from->kind == BOUND_CLOCK && until->kind == BOUND_CLOCK) {
        return check_clocks(range);
    }
    bool is_backwards = until->kind == BOUND_AFTER_START
                            ? from->kind <= BOUND_AFTER_START && until->ns <= from->ns
                            : until->kind == BOUND_BEFORE_END && from->kind == BOUND_BEFORE_END &&
                                  until->ns >= from->ns;
    return is_backwards ? "does not end after it starts" : NULL;
}

bool time_range_has(const struct time_range *range, enum time_bound_kind kind) {
    return range->from.kind == kind || range->until.kind == kind;
}

bool time_range_needs_span(const struct time_range *range) {
    return time_range_has(range, BOUND_BEFORE_END) || time_range_has(range, BOUND_CLOCK);
}

/* Since 1970. */
struct interval {
    int64_t from_ns;
    int64_t until_ns;
};

struct readings {
    struct interval items[MOST_READINGS];
    size_t count;
};

static int64_t to_unix(const struct time_span *span, uint64_t ns) {
    return (int64_t)MIN(MIN(span->start_real_ns, LATEST_NS) + MIN(ns, LATEST_NS), LATEST_NS);
}

static struct interval interval_of(const struct time_span *span) {
    return (struct interval){to_unix(span, span->from_ns), to_unix(span, span->until_ns)};
}

/* The moments at which the clock showed this time on that day, the earlier first. */
static size_t find_moments(const struct time_bound *bound, int64_t day, int64_t *moments) {
    int64_t shown_ns = day * DAY_NS + bound->ns;
    if (bound->has_zone) {
        moments[0] = shown_ns - bound->zone_seconds * SECOND_NS;
        return 1;
    }
    size_t count = 0;
    for (int side = -1; side <= 1; side += 2) {
        int64_t offset_ns = local_time_offset_ns(shown_ns + side * DAY_NS);
        int64_t moment = shown_ns - offset_ns;
        if (local_time_offset_ns(moment) == offset_ns && (count == 0 || moment != moments[0])) {
            moments[count++] = moment;
        }
    }
    return count;
}

/* The days on which a bound may lie. The margin allows for any zone, and for a range that begins
 * the day before. */
static int64_t first_day(const struct time_bound *bound, struct interval recorded) {
    return bound->has_day ? bound->day : recorded.from_ns / DAY_NS - 2;
}

static int64_t last_day(const struct time_bound *bound, struct interval recorded) {
    return bound->has_day ? bound->day : recorded.until_ns / DAY_NS + 1;
}

static void add_reading(struct readings *readings, struct interval reading) {
    if (readings->count < MOST_READINGS) {
        readings->items[readings->count++] = reading;
    }
}

static bool touches(struct interval range, struct interval recorded) {
    return range.from_ns < range.until_ns && range.from_ns < recorded.until_ns &&
           range.until_ns > recorded.from_ns;
}

static struct readings read_two_clocks(const struct time_range *range, struct interval recorded) {
    struct readings readings = {0};
    for (int64_t day = first_day(&range->from, recorded);
         day <= last_day(&range->from, recorded) && readings.count < MOST_READINGS; day++) {
        int64_t starts[MOST_READINGS];
        int64_t ends[MOST_READINGS];
        size_t start_count = find_moments(&range->from, day, starts);
        size_t end_count = find_moments(&range->until, day + days_between(range), ends);
        for (size_t index = 0; index < MAX(start_count, end_count) && start_count * end_count > 0;
             index++) {
            struct interval reading = {starts[index % start_count], ends[index % end_count]};
            bool is_same = readings.count > 0 &&
                           MAX(reading.from_ns, recorded.from_ns) ==
                               MAX(readings.items[0].from_ns, recorded.from_ns) &&
                           MIN(reading.until_ns, recorded.until_ns) ==
                               MIN(readings.items[0].until_ns, recorded.until_ns);
            if (touches(reading, recorded) && !is_same) {
                add_reading(&readings, reading);
            }
        }
    }
    return readings;
}

static int64_t moment_of(const struct time_bound *bound, const struct time_span *span,
                         int64_t if_open) {
    return bound->kind == BOUND_OPEN          ? if_open
           : bound->kind == BOUND_AFTER_START ? to_unix(span, (uint64_t)bound->ns)
                                              : to_unix(span, span->until_ns) - bound->ns;
}

/* A lone time of day is the one inside the recording, or else the one nearest to it. */
static struct readings read_one_clock(const struct time_range *range, struct interval reading,
                                      struct interval recorded) {
    bool is_start = range->from.kind == BOUND_CLOCK;
    const struct time_bound *bound = is_start ? &range->from : &range->until;
    struct readings readings = {0};
    int64_t least_distance = INT64_MAX;
    for (int64_t day = first_day(bound, recorded);
         day <= last_day(bound, recorded) && readings.count < MOST_READINGS; day++) {
        int64_t moments[MOST_READINGS];
        for (size_t index = 0, count = find_moments(bound, day, moments); index < count; index++) {
            int64_t moment = moments[index];
            int64_t distance = MAX(0, MAX(recorded.from_ns - moment, moment - recorded.until_ns));
            *(is_start ? &reading.from_ns : &reading.until_ns) = moment;
            readings.count = distance < least_distance ? 0 : readings.count;
            least_distance = MIN(least_distance, distance);
            if (distance == least_distance && touches(reading, recorded)) {
                add_reading(&readings, reading);
            }
        }
    }
    return readings;
}

static struct readings read_range(const struct time_range *range, const struct time_span *span) {
    struct interval recorded = interval_of(span);
    if (range->from.kind == BOUND_CLOCK && range->until.kind == BOUND_CLOCK) {
        return read_two_clocks(range, recorded);
    }
    struct interval reading = {moment_of(&range->from, span, 0),
                               moment_of(&range->until, span, LATEST_NS)};
    return time_range_has(range, BOUND_CLOCK)
               ? read_one_clock(range, reading, recorded)
               : (struct readings){{reading}, touches(reading, recorded)};
}

static bool explain_ambiguity(const struct time_range *range, const struct readings *readings) {
    const struct interval *one = &readings->items[0];
    const struct interval *other = &readings->items[1];
    bool is_start = one->from_ns != other->from_ns;
    int64_t first = is_start ? one->from_ns : one->until_ns;
    int64_t second = is_start ? other->from_ns : other->until_ns;
    struct local_time_style style = {.has_date = true, .has_zone = second - first < DAY_NS / 2};
    return message_error(
        "--time %s is ambiguous in this recording: it may %s at %s or at %s. "
        "Write it with the %s",
        range->text, is_start ? "start" : "end", local_time_format(first, style).text,
        local_time_format(second, style).text, style.has_zone ? "offset from UTC" : "date");
}

char *time_range_explain_outside(const struct time_range *range, const struct time_span *span) {
    if (span->start_real_ns == 0) {
        return memory_format(
            "--time %s holds no part of the recording, which spans 0..%.3f in seconds.",
            range->text, (double)span->until_ns / SECOND_NS);
    }
    struct interval recorded = interval_of(span);
    struct local_time_style style = {.has_date = true, .decimals = 3};
    return memory_format("--time %s holds no part of the recording, which spans %s..%s by the "
                         "local clock, or %.3f..%.3f in seconds.",
                         range->text, local_time_format(recorded.from_ns, style).text,
                         local_time_format(recorded.until_ns, style).text,
                         (double)span->from_ns / SECOND_NS, (double)span->until_ns / SECOND_NS);
}

bool time_range_place(const struct time_range *range, const struct time_span *span,
                      uint64_t *from_ns, uint64_t *until_ns) {
    bool is_open = range->until.kind == BOUND_OPEN;
    if (!time_range_needs_span(range)) {
        *from_ns = (uint64_t)range->from.ns;
        *until_ns = is_open ? UINT64_MAX : (uint64_t)range->until.ns;
        return true;
    }
    if (span->start_real_ns == 0 && time_range_has(range, BOUND_CLOCK)) {
        return message_error("--time %s needs the time of day, which this input does not have",
                             range->text);
    }
    struct readings readings = read_range(range, span);
    if (readings.count > 1) {
        return explain_ambiguity(range, &readings);
    }
    if (readings.count == 0) {
        char *explanation = time_range_explain_outside(range, span);
        message_error("%s", explanation);
        free(explanation);
        return false;
    }
    int64_t start_ns = to_unix(span, 0);
    *from_ns = (uint64_t)(MAX(readings.items[0].from_ns, start_ns) - start_ns);
    *until_ns = is_open ? UINT64_MAX : (uint64_t)(readings.items[0].until_ns - start_ns);
    return true;
}
