#include "tools/reader/piece_order.h"

#include <stdlib.h>

struct appearance {
    struct recording_image image;
    size_t recording;
};

struct piece {
    ARRAY(size_t) earlier; /* those of them that are yet to be visited */
    bool is_visited;
};

static int compare_appearances(const void *left_pointer, const void *right_pointer) {
    const struct appearance *left = left_pointer;
    const struct appearance *right = right_pointer;
    if (left->image.image != right->image.image) {
        return left->image.image < right->image.image ? -1 : 1;
    }
    if (left->image.first_epoch != right->image.first_epoch) {
        return left->image.first_epoch < right->image.first_epoch ? -1 : 1;
    }
    return (left->recording > right->recording) - (left->recording < right->recording);
}

/* Each rotation starts a new epoch, so a process's epochs order its pieces. */
static struct piece *link_pieces(const struct recording *recordings, size_t count) {
    size_t total = 0;
    for (size_t index = 0; index < count; index++) {
        total += recordings[index].images.count;
    }
    struct appearance *all = memory_zeroed(total, sizeof(*all));
    for (size_t index = 0, next = 0; index < count; index++) {
        for (size_t image = 0; image < recordings[index].images.count; image++) {
            all[next++] = (struct appearance){recordings[index].images.items[image], index};
        }
    }
    qsort(all, total, sizeof(*all), compare_appearances);
    struct piece *pieces = memory_zeroed(count, sizeof(*pieces));
    for (size_t index = 1; index < total; index++) {
        if (all[index].image.image == all[index - 1].image.image) {
            *ARRAY_APPEND(pieces[all[index].recording].earlier) = all[index - 1].recording;
        }
    }
    free(all);
    return pieces;
}

/* A topological sort, depth first. */
size_t *piece_order_find(const struct recording *recordings, size_t count) {
    struct piece *pieces = link_pieces(recordings, count);
    size_t *order = memory_zeroed(count, sizeof(*order));
    size_t *path = memory_zeroed(count, sizeof(*path));
    size_t placed = 0;
    size_t depth = 0;
    for (size_t named = 0; placed < count;) {
        struct piece *last = depth > 0 ? &pieces[path[depth - 1]] : NULL;
        if (last != NULL && last->earlier.count == 0) {
            free(last->earlier.items);
            order[placed++] = path[--depth];
            continue;
        }
        size_t next = last != NULL ? last->earlier.items[--last->earlier.count] : named++;
        if (!pieces[next].is_visited) {
            pieces[next].is_visited = true;
            path[depth++] = next;
        }
    }
    free(path);
    free(pieces);
    return order;
}
