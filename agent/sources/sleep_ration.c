#include "agent/sources/sleep_ration.h"

enum { FULL_RATION = 16 };

#define REFILL_NS (250 * NS_PER_MS)
/* A thread is written about this often anyway. */
#define SELDOM_NS (80 * NS_PER_MS)

static bool note_place(struct sleep_ration *ration, uintptr_t place) {
    for (size_t i = 0; i < SLEEP_RATION_PLACES; i++)
        if (ration->places[i] == place)
            return false;
    ration->places[ration->next_place++ % SLEEP_RATION_PLACES] = place;
    return true;
}

bool sleep_ration_take(struct sleep_ration *ration, uintptr_t place, int64_t now_ns) {
    bool is_new = note_place(ration, place);
    bool is_seldom = now_ns - ration->last_sleep_ns >= SELDOM_NS;
    ration->last_sleep_ns = now_ns;
    if (is_seldom)
        return true;
    if (ration->full_at_ns - now_ns >= (is_new ? FULL_RATION : FULL_RATION / 2) * REFILL_NS)
        return false;
    ration->full_at_ns = MAX(ration->full_at_ns, now_ns) + REFILL_NS;
    return true;
}
