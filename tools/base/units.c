#include "tools/base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tools/base/memory.h"

struct units_text units_count(uint64_t count) {
    char digits[sizeof("18446744073709551615")];
    int size = snprintf(digits, sizeof(digits), "%" PRIu64, count);
    struct units_text result = {0};
    char *end = result.text;
    for (int index = 0; index < size; index++) {
        if (index > 0 && (size - index) % 3 == 0) {
            *end++ = ',';
        }
        *end++ = digits[index];
    }
    return result;
}

/* Three digits, in the first of the units that allows it. */
static struct units_text scale(uint64_t amount, double step, const char *const *names,
                               size_t count) {
    double value = (double)amount;
    size_t unit = 0;
    for (; value >= step - 0.5 && unit + 1 < count; unit++) {
        value /= step;
    }
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    struct units_text result;
    snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, value, names[unit]);
    return result;
}

struct units_text units_duration(uint64_t ns) {
    static const char *const names[] = {"ns", "us", "ms", "s"};
    return scale(ns, 1000, names, COUNT_OF(names));
}

struct units_text units_bytes(uint64_t bytes) {
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    return scale(bytes, 1024, names, COUNT_OF(names));
}

struct units_text units_date(uint64_t unix_ns) {
    struct units_text date = {""};
    time_t seconds = (time_t)(unix_ns / UNITS_NS_PER_SECOND);
    struct tm parts;
    strftime(date.text, sizeof(date.text), "%F %T UTC", gmtime_r(&seconds, &parts));
    return date;
}

double units_percent(uint64_t part, uint64_t whole) {
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

bool units_parse_duration(const char *text, uint64_t *ns) {
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"", 1e9},  {"ns", 1},   {"us", 1e3},   {"ms", 1e6},
                 {"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
    char *end;
    double value = strtod(text, &end);
    const char *unit = end + strspn(end, " ");
    size_t size = strcspn(unit, " ");
    if (end == text || unit[size + strspn(unit + size, " ")] != '\0') {
        return false;
    }
    for (size_t index = 0; index < COUNT_OF(units); index++) {
        double scaled = round(value * units[index].ns);
        if (strlen(units[index].name) == size && strncasecmp(unit, units[index].name, size) == 0 &&
            scaled >= 0 && scaled < (double)INT64_MAX) {
            *ns = (uint64_t)scaled;
            return true;
        }
    }
    return false;
}
