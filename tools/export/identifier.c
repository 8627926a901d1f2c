#include "tools/export/identifier.h"

#include <ctype.h>

#include "tools/base/memory.h"

char *identifier_from(const char *text) {
    char *copy = memory_copy_string(text);
    for (char *next = copy; *next != '\0'; next++) {
        *next = (char)(isalnum((unsigned char)*next) ? *next : '_');
    }
    return copy;
}
