#include "tools/export/otlp_pairs.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"

enum { HEXADECIMAL = 16 };

static struct otlp_pair *find_pair(const struct otlp_pairs *pairs, const char *key) {
    for (size_t index = 0; index < pairs->list.count; index++) {
        if (strcmp(pairs->list.items[index].key, key) == 0) {
            return &pairs->list.items[index];
        }
    }
    return NULL;
}

void otlp_pairs_set(struct otlp_pairs *pairs, const char *key, const char *value) {
    struct otlp_pair *pair = find_pair(pairs, key);
    if (pair == NULL) {
        pair = ARRAY_APPEND(pairs->list);
        pair->key = memory_copy_string(key);
    }
    free(pair->value);
    pair->value = memory_copy_string(value);
}

const char *otlp_pairs_find(const struct otlp_pairs *pairs, const char *key) {
    const struct otlp_pair *pair = find_pair(pairs, key);
    return pair != NULL ? pair->value : NULL;
}

static char *trim(char *text) {
    char *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1])) {
        *--end = '\0';
    }
    while (isspace((unsigned char)*text)) {
        text++;
    }
    return text;
}

/* In place. False for a % that does not start the code of a byte from 1 to 255. */
static bool decode_percents(char *text) {
    char *end = text;
    for (const char *next = text; *next != '\0'; end++) {
        *end = *next++;
        if (*end != '%') {
            continue;
        }
        if (!isxdigit((unsigned char)next[0]) || !isxdigit((unsigned char)next[1])) {
            return false;
        }
        *end = (char)strtoul((char[]){next[0], next[1], '\0'}, NULL, HEXADECIMAL);
        if (*end == '\0') {
            return false;
        }
        next += 2;
    }
    *end = '\0';
    return true;
}

/* Returns what is wrong, or NULL. */
static const char *read_pair(struct otlp_pairs *pairs, char *text) {
    char *key = trim(strsep(&text, "="));
    if (text == NULL || *key == '\0') {
        return "is not KEY=VALUE. Commas separate the entries, so write one in a value as %2C";
    }
    char *value = trim(text);
    if (!decode_percents(key) || !decode_percents(value)) {
        return "has a % that starts no code such as %20. Write a percent sign as %25";
    }
    otlp_pairs_set(pairs, key, value);
    return NULL;
}

bool otlp_pairs_read(struct otlp_pairs *pairs, const char *variable) {
    const char *given = getenv(variable);
    char *copy = memory_copy_string(given != NULL ? given : "");
    const char *fault = NULL;
    size_t number = 0;
    for (char *rest = copy; rest != NULL && fault == NULL; number++) {
        char *entry = trim(strsep(&rest, ","));
        fault = *entry != '\0' ? read_pair(pairs, entry) : NULL;
    }
    free(copy);
    return fault == NULL || message_error("entry %zu of %s %s", number, variable, fault);
}

bool otlp_pairs_read_resource(struct otlp_pairs *pairs) {
    if (!otlp_pairs_read(pairs, "OTEL_RESOURCE_ATTRIBUTES")) {
        return false;
    }
    const char *given = getenv("OTEL_SERVICE_NAME");
    char *copy = memory_copy_string(given != NULL ? given : "");
    const char *service = trim(copy);
    if (*service != '\0') {
        otlp_pairs_set(pairs, OTLP_SERVICE_KEY, service);
    }
    free(copy);
    return true;
}

void otlp_pairs_free(struct otlp_pairs *pairs) {
    for (size_t index = 0; index < pairs->list.count; index++) {
        free(pairs->list.items[index].key);
        free(pairs->list.items[index].value);
    }
    free(pairs->list.items);
    *pairs = (struct otlp_pairs){0};
}
