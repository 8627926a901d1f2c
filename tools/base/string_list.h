/* A growing list of strings that belong to someone else. It starts as {0}; free `items` when done.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_BASE_STRING_LIST_H
#define XAGENT_TOOLS_BASE_STRING_LIST_H

#include <stddef.h>

/* Laid out for ARRAY_APPEND. */
struct string_list {
    const char **items;
    size_t count;
    size_t capacity;
};

#endif
