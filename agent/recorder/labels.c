#include "agent/recorder/labels.h"

#include <string.h>

#include "writer/format.h"

void labels_clear(struct labels *labels) {
    labels->copies[labels->current].size = 0;
}

static void append(struct label_list *list, const char *bytes, size_t size) {
    memcpy(list->text + list->size, bytes, size);
    list->size += size;
}

bool labels_set(struct labels *labels, const char *key, const char *value) {
    const struct label_list *old = labels_current(labels);
    unsigned other = 1 - labels->current;
    struct label_list *changed = &labels->copies[other];
    size_t key_size = strlen(key) + 1;
    size_t count = 0;
    changed->size = 0;
    for (const char *pair = old->text; pair < old->text + old->size;) {
        size_t old_key_size = strlen(pair) + 1;
        size_t pair_size = old_key_size + strlen(pair + old_key_size) + 1;
        if (old_key_size != key_size || memcmp(pair, key, key_size) != 0) {
            append(changed, pair, pair_size);
            count++;
        }
        pair += pair_size;
    }
    size_t value_size = value != NULL ? strlen(value) + 1 : 1;
    bool fits = count < FORMAT_MAX_LABELS && key_size + value_size <= LABELS_SIZE - changed->size;
    if (value_size > 1 && fits) {
        append(changed, key, key_size);
        append(changed, value, value_size);
    }
    atomic_store_explicit(&labels->current, other, memory_order_release);
    return value_size == 1 || fits;
}
