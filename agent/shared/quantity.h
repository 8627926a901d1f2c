/* Reads numbers with units as people type them: "1k", "2.5 s", "10_000", "64MB".
 * It ignores the locale, which is the host's. No side effects. Not signal-safe. */
#ifndef XAGENT_AGENT_SHARED_QUANTITY_H
#define XAGENT_AGENT_SHARED_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

enum quantity_kind {
    QUANTITY_COUNT,
    QUANTITY_HERTZ,
    QUANTITY_NANOSECONDS, /* a bare number is seconds */
    QUANTITY_BYTES,
};

/* Returns false for anything but a whole amount of the kind's smallest unit. Sizes are rounded. */
bool quantity_parse(const char *text, enum quantity_kind kind, uint64_t *amount);

#endif
