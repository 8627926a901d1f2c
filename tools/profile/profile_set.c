#include "tools/profile/profile_set.h"

#include <stdlib.h>

void profile_set_free(struct profile_set *set) {
    for (size_t index = 0; index < set->count; index++) {
        profile_free(&set->items[index]);
    }
    free(set->items);
    profile_free(&set->shared);
    *set = (struct profile_set){0};
}
