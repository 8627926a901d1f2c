/* Allocation for the xagent command. These never return NULL: when memory runs out they say so
 * and exit with status 1. Not signal-safe. */
#ifndef XAGENT_TOOLS_BASE_MEMORY_H
#define XAGENT_TOOLS_BASE_MEMORY_H

#include <stdarg.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The caller frees what these return. */
__attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) char *memory_copy_string(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *memory_format(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *memory_vformat(const char *format,
                                                                            va_list arguments);

/* A growing array. It starts as {0}; free `items` when done. */
#define ARRAY(type)      \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Appends a zeroed item and gives its address, which holds until the next append. */
#define ARRAY_APPEND(array)                                                       \
    ((array).items = memory_grow((array).items, (array).count, &(array).capacity, \
                                 sizeof(__typeof__(*(array).items))),             \
     &(array).items[(array).count++])

__attribute__((returns_nonnull)) void *memory_grow(void *items, size_t count, size_t *capacity,
                                                   size_t size);

#endif
