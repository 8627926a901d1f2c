#include "tools/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 8 };

static void *checked(void *block) {
    if (block == NULL) {
        fputs("xagent: out of memory\n", stderr);
        exit(1);
    }
    return block;
}

void *memory_zeroed(size_t count, size_t size) {
    return checked(calloc(count > 0 ? count : 1, size));
}

void *memory_resize(void *block, size_t count, size_t size) {
    return checked(reallocarray(block, count > 0 ? count : 1, size));
}

char *memory_copy_string(const char *text) {
    return checked(strdup(text));
}

char *memory_vformat(const char *format, va_list arguments) {
    char *text;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *memory_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void *memory_grow(void *items, size_t count, size_t *capacity, size_t size) {
    if (count == *capacity) {
        *capacity = count > 0 ? count * 2 : FIRST_CAPACITY;
        items = memory_resize(items, *capacity, size);
    }
    memset((char *)items + count * size, 0, size);
    return items;
}
