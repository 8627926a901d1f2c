#include "tools/base/local_time.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

static struct tm break_down(int64_t unix_ns) {
    time_t seconds = (time_t)(unix_ns / LOCAL_TIME_SECOND_NS);
    struct tm parts = {0};
    localtime_r(&seconds, &parts);
    return parts;
}

int64_t local_time_offset_ns(int64_t unix_ns) {
    return break_down(unix_ns).tm_gmtoff * LOCAL_TIME_SECOND_NS;
}

struct local_time_text local_time_format(int64_t unix_ns, struct local_time_style style) {
    struct tm parts = break_down(unix_ns);
    char clock[sizeof("2024-01-31T14:03:10")] = "";
    char fraction[sizeof(".-123456789")];
    char zone[sizeof("+0100")] = "";
    strftime(clock, sizeof(clock), style.has_date ? "%FT%T" : "%T", &parts);
    snprintf(fraction, sizeof(fraction), ".%09" PRId64, unix_ns % LOCAL_TIME_SECOND_NS);
    strftime(zone, sizeof(zone), "%z", &parts);
    struct local_time_text result;
    snprintf(result.text, sizeof(result.text), "%s%.*s%s", clock,
             style.decimals > 0 ? style.decimals + 1 : 0, fraction, style.has_zone ? zone : "");
    return result;
}
