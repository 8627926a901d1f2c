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

/* In this order, so that a child that is forked meanwhile never unmaps what is not its own. */
static void replace_items(struct live_block *items, size_t capacity) {
    struct live_block *old = mappings.items;
    size_t old_capacity = mappings.capacity;
    mappings.items = items;
    atomic_thread_fence(memory_order_release);
    mappings.capacity = capacity;
    if (old != NULL)
        SYS(SYS_munmap, old, old_capacity * sizeof *old);
}

static bool grow(void) {
    size_t capacity = MAX(2 * mappings.capacity, FIRST_CAPACITY);
    struct live_block *items = capacity <= MAX_CAPACITY ? sys_map(capacity * sizeof *items) : NULL;
    if (items == NULL)
        return false;
    for (size_t i = 0; i < mappings.count; i++)
        items[i] = mappings.items[i];
    replace_items(items, capacity);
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

bool live_mappings_remove(uintptr_t start, uintptr_t end, int64_t before_ns,
                          struct live_block *mapping) {
    size_t index = first_below(end);
    while (index < mappings.count && mappings.items[index].time_ns > before_ns &&
           mappings.items[index].address >= start)
        index++;
    if (index == mappings.count || mappings.items[index].time_ns > before_ns ||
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
    replace_items(NULL, 0);
    mappings.count = 0;
}
