/* A stand-in takes the place of a function whose callers have no room to pass anything else along.
 * So each function gets a stand-in of its own, from a fixed set. Signal-safe. */
#ifndef XAGENT_AGENT_WRAPPERS_STAND_INS_H
#define XAGENT_AGENT_WRAPPERS_STAND_INS_H

#include <stdatomic.h>
#include <stddef.h>

enum { STAND_IN_COUNT = 32 };

/* clang-format off */
#define FOR_EACH_STAND_IN(step) \
    step(0) step(1) step(2) step(3) step(4) step(5) step(6) step(7) step(8) step(9) step(10) \
    step(11) step(12) step(13) step(14) step(15) step(16) step(17) step(18) step(19) step(20) \
    step(21) step(22) step(23) step(24) step(25) step(26) step(27) step(28) step(29) step(30) \
    step(31)
/* clang-format on */

/* The function's place among `functions`, which it keeps for good; -1 if all are taken. */
static inline int stand_in_for(void *_Atomic functions[STAND_IN_COUNT], void *function) {
    for (int i = 0; i < STAND_IN_COUNT; i++) {
        void *found = NULL;
        if (atomic_compare_exchange_strong(&functions[i], &found, function) || found == function)
            return i;
    }
    return -1;
}

#endif
