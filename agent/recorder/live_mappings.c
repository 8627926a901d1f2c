#include "agent/recorder/live_mappings.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "agent/base/sys.h"

enum { FIRST_CAPACITY = 256, MAX_CAPACITY = 1 << 18 };

/* The highest comes first: the kernel hands addresses out downwards, so new ones go at the end. */
static struct {
    struct live_block *items;
    _Atomic size_t count;
    size_t capacity;
} mappings;

bool live_mappings_exist(void) {
    return mappings.count > 0;
}

/* The index of the first that starts below the address. */
static size_t first_below(uintptr_t address) {
    size_t low = 0;
    for (size_t high = mappings.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (mappings.items[middle].address < address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void unmap_items(void) {
    if (mappings.items != NULL)
        SYS(SYS_munmap, mappings.items, mappings.capacity * sizeof *mappings.items);
}

static bool grow(void) {
    size_t capacity = MAX(2 * mappings.capacity, FIRST_CAPACITY);
    struct live_block *items = capacity <= MAX_CAPACITY ? sys_map(capacity * sizeof *items) : NULL;
    if (items == NULL)
        return false;
    for (size_t i = 0; i < mappings.count; i++)
        items[i] = mappings.items[i];
    unmap_items();
    mappings.items = items;
    mappings.capacity = capacity;
    return true;
}

bool live_mappings_add(const struct live_block *mapping) {
    if (mappings.count == mappings.capacity && !grow())
        return false;
    size_t index = first_below(mapping->address);
    for (size_t i = mappings.count++; i > index; i--)
        mappings.items[i] = mappings.items[i - 1];
    mappings.items[index] = *mapping;
    return true;
}

bool live_mappings_remove(uintptr_t start, uintptr_t end, struct live_block *mapping) {
    size_t index = first_below(end);
    if (index == mappings.count ||
        mappings.items[index].address + mappings.items[index].size <= start)
        return false;
    *mapping = mappings.items[index];
    for (size_t count = --mappings.count; index < count; index++)
        mappings.items[index] = mappings.items[index + 1];
    return true;
}

const struct live_block *live_mappings_next(size_t *cursor) {
    return *cursor < mappings.count ? &mappings.items[(*cursor)++] : NULL;
}

void live_mappings_forget_all(void) {
    unmap_items();
    mappings.items = NULL;
    mappings.count = 0;
    mappings.capacity = 0;
}
