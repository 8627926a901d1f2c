/* The labels of one thread. Only that thread changes them; its signal handler may read them at any
 * moment. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_LABELS_H
#define XAGENT_AGENT_RECORDER_LABELS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum { LABELS_SIZE = 512 };

struct label_list {
    size_t size;
    char text[LABELS_SIZE]; /* key, NUL, value, NUL, and so on */
};

/* A change is made in the copy that is not current. */
struct labels {
    _Atomic unsigned current;
    struct label_list copies[2];
};

static inline const struct label_list *labels_current(const struct labels *labels) {
    return &labels->copies[labels->current];
}

void labels_clear(struct labels *labels);

/* A NULL or empty value removes the key. Returns false, and leaves the key out, if it does not fit.
 */
bool labels_set(struct labels *labels, const char *key, const char *value);

#endif
