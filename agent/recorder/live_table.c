#include "agent/recorder/live_table.h"

#include <string.h>
#include <sys/mman.h>

#include "agent/base/sys.h"

enum { FIRST_SLOT_BITS = 10, MAX_SLOT_BITS = 23, LOOKUP_ATTEMPTS = 4 };

/* Open addressing with linear probing. An outgrown table stays mapped, for readers that are late.
 */
struct table {
    struct table *outgrown;
    unsigned bits;
    struct live_block slots[];
};

_Alignas(64) _Atomic uint64_t live_filter[(1 << LIVE_FILTER_BITS) / 64];

static struct {
    _Atomic unsigned sequence; /* odd while blocks move */
    struct table *_Atomic table;
    _Atomic size_t count;
    _Atomic size_t limit;                         /* 0 while the table can still grow */
    uint8_t filter_counts[1 << LIVE_FILTER_BITS]; /* one that saturates stays so */
} live;

static size_t size_of(unsigned bits) {
    return sizeof(struct table) + (sizeof(struct live_block) << bits);
}

static size_t home_of(uintptr_t address, unsigned bits) {
    return live_table_hash(address) >> (64 - bits);
}

/* The slot with this address, or else the empty one where it would go. */
static size_t find_slot(const struct table *table, unsigned bits, uintptr_t address) {
    size_t mask = ((size_t)1 << bits) - 1;
    size_t slot = home_of(address, bits);
    for (size_t probe = 0; probe < mask; probe++, slot = (slot + 1) & mask) {
        uintptr_t found = __atomic_load_n(&table->slots[slot].address, __ATOMIC_RELAXED);
        if (found == address || found == 0)
            break;
    }
    return slot;
}

bool live_table_likely_holds(uintptr_t address) {
    for (int attempt = 0; attempt < LOOKUP_ATTEMPTS; attempt++) {
        unsigned sequence = live.sequence;
        const struct table *table = live.table;
        if (table == NULL || address == 0)
            return false;
        bool is_found = table->slots[find_slot(table, table->bits, address)].address == address;
        atomic_thread_fence(memory_order_acquire);
        if (sequence % 2 == 0 && sequence == live.sequence)
            return is_found;
    }
    return true;
}

static void count_in_filter(uintptr_t address, int change) {
    uint64_t bit = live_table_hash(address) >> (64 - LIVE_FILTER_BITS);
    uint8_t *count = &live.filter_counts[bit];
    if (*count < UINT8_MAX)
        *count = (uint8_t)(*count + change);
    if (*count == 0)
        live_filter[bit / 64] &= ~(UINT64_C(1) << (bit % 64));
    else if (*count == 1 && change > 0)
        live_filter[bit / 64] |= UINT64_C(1) << (bit % 64);
}

const struct live_block *live_table_next(size_t *cursor) {
    const struct table *table = live.table;
    while (table != NULL && *cursor < (size_t)1 << table->bits)
        if (table->slots[(*cursor)++].address != 0)
            return &table->slots[*cursor - 1];
    return NULL;
}

static bool grow(void) {
    struct table *old = live.table;
    unsigned bits = old != NULL ? old->bits + 1 : FIRST_SLOT_BITS;
    struct table *table = bits <= MAX_SLOT_BITS ? sys_map(size_of(bits)) : NULL;
    if (table == NULL)
        return false;
    table->outgrown = old;
    table->bits = bits;
    size_t cursor = 0;
    for (const struct live_block *block; (block = live_table_next(&cursor)) != NULL;)
        table->slots[find_slot(table, bits, block->address)] = *block;
    live.table = table;
    live.sequence += 2;
    if (old != NULL && size_of(old->bits) > sys_page_size())
        SYS(SYS_madvise, (char *)old + sys_page_size(), size_of(old->bits) - sys_page_size(),
            MADV_DONTNEED);
    return true;
}

static bool make_room(void) {
    size_t slot_count = live.table != NULL ? (size_t)1 << live.table->bits : 0;
    if (live.limit == 0 && live.count >= slot_count / 2 && !grow())
        live.limit = slot_count / 8 * 7;
    return live.table != NULL && (live.limit == 0 || live.count < live.limit);
}

bool live_table_add(const struct live_block *block) {
    if (!make_room())
        return false;
    struct table *table = live.table;
    table->slots[find_slot(table, table->bits, block->address)] = *block;
    live.count++;
    count_in_filter(block->address, 1);
    return true;
}

/* Moves later blocks of the run back, so that no search ends early at the hole. */
static void close_hole(struct table *table, size_t hole) {
    size_t mask = ((size_t)1 << table->bits) - 1;
    for (size_t slot = (hole + 1) & mask; table->slots[slot].address != 0;
         slot = (slot + 1) & mask) {
        size_t home = home_of(table->slots[slot].address, table->bits);
        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            table->slots[hole] = table->slots[slot];
            hole = slot;
        }
    }
    table->slots[hole].address = 0;
}

bool live_table_remove(uintptr_t address, struct live_block *block) {
    struct table *table = live.table;
    if (table == NULL || address == 0)
        return false;
    size_t slot = find_slot(table, table->bits, address);
    if (table->slots[slot].address != address)
        return false;
    *block = table->slots[slot];
    live.sequence++;
    close_hole(table, slot);
    live.sequence++;
    live.count--;
    count_in_filter(address, -1);
    return true;
}

unsigned live_table_pressure(void) {
    size_t limit = live.limit;
    if (limit == 0)
        return 0;
    unsigned pressure = 0;
    for (size_t room = MAX(limit - live.count, 1); room < limit / 3; room *= 2)
        pressure++;
    return pressure;
}

void live_table_forget_all(void) {
    if (live.table == NULL)
        return;
    for (struct table *table = live.table, *outgrown; table != NULL; table = outgrown) {
        outgrown = table->outgrown;
        SYS(SYS_munmap, table, size_of(table->bits));
    }
    memset(&live, 0, sizeof live);
    memset(live_filter, 0, sizeof live_filter);
}
