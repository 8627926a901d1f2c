#include "writer/stack_table.h"

#include <string.h>

#include "writer/format.h"

/* Buckets start as one page and grow, so that a brief process touches little memory. */
enum { FIRST_BUCKET_COUNT = 1024, BUCKET_GROWTH = 4 };

static uint32_t *bucket_of(const struct stack_table *table, uint32_t parent, uint64_t frame) {
    uint64_t hash = (frame + parent * UINT64_C(0x9e3779b1)) * UINT64_C(0x9e3779b97f4a7c15);
    return &table->buckets[(hash >> 40) & (table->bucket_count - 1)];
}

static void link_node(struct stack_table *table, uint32_t id) {
    struct stack_node *node = &table->nodes[id];
    uint32_t *bucket = bucket_of(table, node->parent, node->frame);
    node->next_in_bucket = *bucket;
    *bucket = id;
}

static void grow_buckets(struct stack_table *table) {
    memset(table->buckets, 0, table->bucket_count * sizeof table->buckets[0]);
    uint32_t wanted = table->bucket_count * BUCKET_GROWTH;
    table->bucket_count = wanted < table->capacity ? wanted : table->capacity;
    for (uint32_t id = FORMAT_FIRST_STACK; id < table->next_id; id++)
        link_node(table, id);
}

size_t stack_table_memory_size(uint32_t capacity) {
    return capacity * (sizeof(struct stack_node) + sizeof(uint32_t));
}

void stack_table_init(struct stack_table *table, void *memory, uint32_t capacity) {
    table->nodes = memory;
    table->buckets = (uint32_t *)(table->nodes + capacity);
    table->capacity = capacity;
    table->bucket_count = FIRST_BUCKET_COUNT;
    table->next_id = FORMAT_FIRST_STACK;
}

void stack_table_clear(struct stack_table *table) {
    if (table->next_id > FORMAT_FIRST_STACK)
        memset(table->buckets, 0, table->bucket_count * sizeof table->buckets[0]);
    table->next_id = FORMAT_FIRST_STACK;
}

uint32_t stack_table_find(const struct stack_table *table, uint32_t parent, uint64_t frame) {
    /* A new chain of frames takes consecutive ids, so a child often follows its parent. */
    uint32_t id = parent + 1;
    if (id > FORMAT_FIRST_STACK && id < table->next_id && table->nodes[id].frame == frame &&
        table->nodes[id].parent == parent)
        return id;
    id = *bucket_of(table, parent, frame);
    while (id != 0 && (table->nodes[id].frame != frame || table->nodes[id].parent != parent))
        id = table->nodes[id].next_in_bucket;
    return id;
}

uint32_t stack_table_add(struct stack_table *table, uint32_t parent, uint64_t frame) {
    if (table->next_id >= table->bucket_count)
        grow_buckets(table);
    uint32_t id = table->next_id++;
    table->nodes[id].frame = frame;
    table->nodes[id].parent = parent;
    link_node(table, id);
    return id;
}
