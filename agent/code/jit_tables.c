/* Each function is on two hash chains: one by its table, for removal, and one by its code. For that
 * it is filed under the aligned block that it starts in, of a size that is at least its own. So an
 * address is looked for in two blocks of each size that is in use.
 *
 * Nodes are reused but never unmapped. A search that races with a change may miss a function, and
 * believes a node only if its serial stayed the same while it was read. */
#include "agent/code/jit_tables.h"

#include "agent/base/lock.h"
#include "agent/base/notes.h"
#include "agent/base/sys.h"

enum { NODE_COUNT = 1 << 18, BUCKET_BITS = 16, LONGEST_SEARCH = 256 };
enum { SMALLEST_BLOCK_BITS = 8, BLOCK_BITS_STEP = 4, LARGEST_BLOCK_BITS = 28 };
#define FIRST_SERIAL UINT64_C(4096)
#define SERIAL_LIMIT (UINT64_C(1) << 47)

typedef _Atomic uint32_t node_link; /* 0 ends a chain */

struct node {
    _Atomic uint64_t serial; /* 0 while it is free */
    struct unwind_range code;
    uintptr_t record;
    uintptr_t table;
    node_link next_by_code;
    node_link next_by_table; /* or the next free one */
};

struct registry {
    _Atomic uint32_t block_sizes; /* a bit for each */
    uint32_t nodes_used;
    uint32_t first_free;
    uint64_t serials_used;
    node_link by_code[1 << BUCKET_BITS];
    node_link by_table[1 << BUCKET_BITS];
    struct node nodes[NODE_COUNT];
};

static struct lock lock;
static struct registry *_Atomic current;
/* After a change that was missed or left half done, nothing that is known can be trusted. */
static atomic_bool has_given_up;

static size_t hash(uint64_t key) {
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS);
}

static node_link *chain_of_block(struct registry *registry, uintptr_t block, unsigned bits) {
    return &registry->by_code[hash(block ^ (uint64_t)bits << 56)];
}

static unsigned block_bits_for(struct unwind_range code) {
    unsigned bits = SMALLEST_BLOCK_BITS;
    while (bits < LARGEST_BLOCK_BITS && code.end - code.start > (size_t)1 << bits)
        bits += BLOCK_BITS_STEP;
    return bits;
}

static node_link *chain_of_code(struct registry *registry, struct unwind_range code) {
    unsigned bits = block_bits_for(code);
    return chain_of_block(registry, code.start >> bits, bits);
}

static bool add_function(struct registry *registry, uintptr_t table,
                         const struct unwind_generated *function) {
    size_t size = function->code.end - function->code.start;
    if (size > (size_t)1 << LARGEST_BLOCK_BITS)
        return true;
    uint32_t number = registry->first_free;
    if ((number == 0 && registry->nodes_used == NODE_COUNT - 1) ||
        FIRST_SERIAL + registry->serials_used + size > SERIAL_LIMIT) {
        NOTE_WARNING("A JIT registered unwind tables for more than 262,000 functions at once. "
                     "Stacks in the later ones may be cut.");
        return false;
    }
    if (number != 0)
        registry->first_free = registry->nodes[number].next_by_table;
    else
        number = ++registry->nodes_used;
    struct node *node = &registry->nodes[number];
    node->code = function->code;
    node->record = function->record;
    node->table = table;
    node->serial = FIRST_SERIAL + registry->serials_used;
    registry->serials_used += size;
    node_link *chain = chain_of_code(registry, node->code);
    node->next_by_code = *chain;
    *chain = number;
    node->next_by_table = atomic_exchange(&registry->by_table[hash(table)], number);
    registry->block_sizes |= UINT32_C(1) << block_bits_for(node->code);
    return true;
}

static bool add_table(struct registry *registry, uintptr_t key, uintptr_t table) {
    static const struct unwind_space space = {.read_memory = sys_read_memory};
    struct unwind_generated function;
    for (uintptr_t next = table; unwind_next_generated(&space, &next, &function);) {
        if (!add_function(registry, key, &function))
            return false;
        /* A section would have started with a CIE. */
        if (function.record == table)
            break;
    }
    return true;
}

static void add_list(struct registry *registry, uintptr_t list) {
    uintptr_t table;
    for (size_t i = 0; i < NODE_COUNT; i++)
        if (!sys_read_memory(list + i * sizeof table, &table, sizeof table) || table == 0 ||
            !add_table(registry, list, table))
            return;
}

static void remove_table(struct registry *registry, uintptr_t table) {
    for (node_link *link = &registry->by_table[hash(table)]; *link != 0;) {
        uint32_t number = *link;
        struct node *node = &registry->nodes[number];
        if (node->table != table) {
            link = &node->next_by_table;
            continue;
        }
        node->serial = 0;
        atomic_thread_fence(memory_order_release);
        node_link *by_code = chain_of_code(registry, node->code);
        while (*by_code != number)
            by_code = &registry->nodes[*by_code].next_by_code;
        *by_code = node->next_by_code;
        *link = node->next_by_table;
        node->next_by_table = registry->first_free;
        registry->first_free = number;
    }
}

static bool begin_change(void) {
    if (!has_given_up && !lock_wait(&lock, &(struct deadline){0}))
        has_given_up = true;
    return !has_given_up;
}

void jit_tables_add(uintptr_t address, bool is_list) {
    if (!begin_change())
        return;
    struct registry *registry = current;
    if (registry == NULL)
        current = registry = sys_map(sizeof *registry);
    if (registry != NULL) {
        remove_table(registry, address);
        if (is_list)
            add_list(registry, address);
        else
            add_table(registry, address, address);
    }
    lock_release(&lock);
}

void jit_tables_remove(uintptr_t address) {
    struct registry *registry = current;
    if (registry == NULL || !begin_change())
        return;
    remove_table(registry, address);
    lock_release(&lock);
}

static bool find_in_chain(const struct registry *registry, uint32_t number, uintptr_t address,
                          struct unwind_generated *function) {
    for (int searched = 0; number != 0 && searched < LONGEST_SEARCH; searched++) {
        const struct node *node = &registry->nodes[number];
        function->serial = node->serial;
        function->code = node->code;
        function->record = node->record;
        atomic_thread_fence(memory_order_acquire);
        if (address >= function->code.start && address < function->code.end &&
            function->serial != 0 && function->serial == node->serial)
            return true;
        number = node->next_by_code;
    }
    return false;
}

bool jit_tables_find(uintptr_t address, struct unwind_generated *function) {
    struct registry *registry = current;
    if (registry == NULL || has_given_up)
        return false;
    for (uint32_t sizes = registry->block_sizes; sizes != 0; sizes &= sizes - 1) {
        unsigned bits = (unsigned)__builtin_ctz(sizes);
        for (uintptr_t back = 0; back < 2; back++)
            if (find_in_chain(registry, *chain_of_block(registry, (address >> bits) - back, bits),
                              address, function))
                return true;
    }
    return false;
}

void jit_tables_after_fork(void) {
    if (lock.is_held)
        has_given_up = true;
}
