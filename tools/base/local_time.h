/* Times as the user's clock shows them. Each is in nanoseconds since 1970. Not signal-safe. */
#ifndef XAGENT_TOOLS_BASE_LOCAL_TIME_H
#define XAGENT_TOOLS_BASE_LOCAL_TIME_H

#include <stdbool.h>
#include <stdint.h>

#define LOCAL_TIME_SECOND_NS INT64_C(1000000000)
#define LOCAL_TIME_DAY_NS (86400 * LOCAL_TIME_SECOND_NS)

struct local_time_style {
    bool has_date;
    bool has_zone;
    int decimals; /* the rest is cut off */
};

struct local_time_text {
    char text[64];
};

/* How far the local clock is ahead of UTC at that moment. */
int64_t local_time_offset_ns(int64_t unix_ns);

/* From 14:03:10 to 2024-01-31T14:03:10.250+0100, all of which --time takes. */
struct local_time_text local_time_format(int64_t unix_ns, struct local_time_style style);

#endif
