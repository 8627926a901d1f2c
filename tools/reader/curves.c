#include "tools/reader/curves.h"

#include <stdlib.h>

enum { MOST_POINTS = 1 << 19, POINTS_FOR_EACH_PROCESS = 16, FIRST_CELL_NS = 1024 };

struct curve {
    ARRAY(struct curve_point) points;
};

struct change {
    const struct curve_point *point;
    uint32_t process;
};

static void append(struct curve *curve, struct curve_point point, uint64_t cell_ns) {
    size_t count = curve->points.count;
    struct curve_point *points = curve->points.items;
    if (cell_ns == 0 || count < 2 ||
        points[count - 2].time_ns / cell_ns != point.time_ns / cell_ns) {
        *ARRAY_APPEND(curve->points) = point;
        return;
    }
    if (points[count - 1].bytes > points[count - 2].bytes) {
        points[count - 2] = points[count - 1];
    }
    points[count - 1] = point;
}

static void widen_cells(struct curves *curves) {
    curves->cell_ns = curves->cell_ns > 0 ? curves->cell_ns * 2 : FIRST_CELL_NS;
    curves->point_count = 0;
    for (size_t process = 0; process < curves->processes.count; process++) {
        struct curve *curve = &curves->processes.items[process];
        struct curve old = *curve;
        *curve = (struct curve){0};
        for (size_t index = 0; index < old.points.count; index++) {
            append(curve, old.points.items[index], curves->cell_ns);
        }
        free(old.points.items);
        curves->point_count += curve->points.count;
    }
}

void curves_add(struct curves *curves, uint32_t process, struct curve_point point) {
    while (curves->processes.count <= process) {
        ARRAY_APPEND(curves->processes);
    }
    struct curve *curve = &curves->processes.items[process];
    size_t count = curve->points.count;
    if (count > 0 && point.time_ns < curve->points.items[count - 1].time_ns) {
        point.time_ns = curve->points.items[count - 1].time_ns;
    }
    append(curve, point, curves->cell_ns);
    curves->point_count += curve->points.count - count;
    /* This ends before the width overflows: two cells leave a curve four points. */
    while (curves->point_count > MOST_POINTS + POINTS_FOR_EACH_PROCESS * curves->processes.count) {
        widen_cells(curves);
    }
}

void curves_clear(struct curves *curves, uint32_t process) {
    if (process < curves->processes.count) {
        curves->point_count -= curves->processes.items[process].points.count;
        curves->processes.items[process].points.count = 0;
    }
}

static int compare_changes(const void *left_pointer, const void *right_pointer) {
    const struct change *left = left_pointer;
    const struct change *right = right_pointer;
    if (left->point->time_ns != right->point->time_ns) {
        return left->point->time_ns < right->point->time_ns ? -1 : 1;
    }
    if (left->process != right->process) {
        return left->process < right->process ? -1 : 1;
    }
    return (left->point > right->point) - (left->point < right->point);
}

static struct change *list_changes(const struct curves *curves) {
    struct change *changes = memory_zeroed(curves->point_count, sizeof(*changes));
    size_t count = 0;
    for (uint32_t process = 0; process < curves->processes.count; process++) {
        const struct curve *curve = &curves->processes.items[process];
        for (size_t index = 0; index < curve->points.count; index++) {
            changes[count++] = (struct change){&curve->points.items[index], process};
        }
    }
    qsort(changes, count, sizeof(*changes), compare_changes);
    return changes;
}

struct profile_level curves_sum(const struct curves *curves, struct profile_levels *levels,
                                uint64_t *steps) {
    struct change *changes = list_changes(curves);
    struct profile_level level = {0};
    struct profile_level top = {0};
    size_t changes_to_top = 0;
    for (size_t index = 0; index < curves->point_count; index++) {
        const struct curve_point *point = changes[index].point;
        bool is_first = point == curves->processes.items[changes[index].process].points.items;
        level.time_ns = point->time_ns;
        level.bytes += point->bytes - (is_first ? 0 : point[-1].bytes);
        if (level.bytes > top.bytes) {
            top = level;
            changes_to_top = index + 1;
        }
        if (levels != NULL) {
            *ARRAY_APPEND(*levels) = level;
        }
    }
    for (size_t index = 0; index < changes_to_top && steps != NULL; index++) {
        steps[changes[index].process] = changes[index].point->step;
    }
    free(changes);
    return top;
}

void curves_free(struct curves *curves) {
    for (size_t process = 0; process < curves->processes.count; process++) {
        free(curves->processes.items[process].points.items);
    }
    free(curves->processes.items);
    *curves = (struct curves){0};
}
