/* Decides which of a thread's sleeps are written as they begin. Nobody knows which will be its
 * last, and a write for each would cost too much, so a thread has a ration. Half of that is kept
 * for places where it has not slept lately, as a program that hangs mostly does so somewhere new.
 * For the thread itself. Signal-safe.
 *
 * A sleep that is not written is still seen if another thread runs in the next 0.6 s. */
#ifndef XAGENT_AGENT_SOURCES_SLEEP_RATION_H
#define XAGENT_AGENT_SOURCES_SLEEP_RATION_H

#include "agent/base/sys.h"

enum { SLEEP_RATION_PLACES = 8 };

/* Zero is a full ration. */
struct sleep_ration {
    int64_t full_at_ns;
    int64_t last_sleep_ns;
    uintptr_t places[SLEEP_RATION_PLACES];
    unsigned next_place;
};

/* `place` is any number that tells the places apart. */
bool sleep_ration_take(struct sleep_ration *ration, uintptr_t place, int64_t now_ns);

#endif
