#include "tools/export/html_memory.h"

#include <sys/param.h>

#include "tools/export/html_data.h"

/* A slice has its highest level, so that no spike is lost. */
static void write_curve(struct json *json, const char *key, const struct profile_levels *curve,
                        struct html_axis axis) {
    size_t next = 0;
    uint64_t bytes = 0;
    json_begin_array(json, key);
    for (uint64_t slice = 0;
         curve->count > 0 && slice <= (axis.last_ns - axis.start_ns) / axis.slice_ns; slice++) {
        uint64_t most = bytes;
        for (; next < curve->count &&
               (curve->items[next].time_ns - axis.start_ns) / axis.slice_ns <= slice;
             next++) {
            bytes = curve->items[next].bytes;
            most = MAX(most, bytes);
        }
        json_unsigned(json, NULL, most);
    }
    json_end_array(json);
}

void html_memory_write(struct json *json, const struct profile_heap *heap, struct html_axis axis) {
    if (heap->live_curve.count == 0 && heap->resident_curve.count == 0) {
        return;
    }
    json_begin_object(json, "memory");
    html_data_write_unit(json, &unit_bytes);
    json_unsigned(json, "sliceNs", axis.slice_ns);
    json_unsigned(json, "peakNs", heap->peak.time_ns);
    json_unsigned(json, "youngNs", PROFILE_YOUNG_NS);
    write_curve(json, "live", &heap->live_curve, axis);
    write_curve(json, "resident", &heap->resident_curve, axis);
    json_end_object(json);
}
