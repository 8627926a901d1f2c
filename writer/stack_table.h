/* Interns stacks as nodes of a bounded prefix tree. The caller owns the memory, which starts
 * zeroed. For one thread at a time; signal-safe. */
#ifndef XAGENT_WRITER_STACK_TABLE_H
#define XAGENT_WRITER_STACK_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct stack_node {
    uint64_t frame;
    uint32_t parent;
    uint32_t next_in_bucket;
};

struct stack_table {
    struct stack_node *nodes; /* by id */
    uint32_t *buckets;
    uint32_t capacity;
    uint32_t bucket_count;
    uint32_t next_id;
};

size_t stack_table_memory_size(uint32_t capacity);
void stack_table_init(struct stack_table *table, void *memory, uint32_t capacity);
void stack_table_clear(struct stack_table *table);

/* Returns 0, which is a root and so never a child, if there is no such node. */
uint32_t stack_table_find(const struct stack_table *table, uint32_t parent, uint64_t frame);

/* The caller has seen that next_id is below the capacity. */
uint32_t stack_table_add(struct stack_table *table, uint32_t parent, uint64_t frame);

#endif
