#include "agent/recorder/recording.h"

_Static_assert((int)SETTINGS_MAX_EVENTS <= (int)FORMAT_MAX_EVENTS, "every event gets an id");

struct recording recording;

uint64_t recording_time_us(int64_t monotonic_ns) {
    return (uint64_t)MAX(0, monotonic_ns - (int64_t)recording.process.monotonic_ns) / NS_PER_US;
}
