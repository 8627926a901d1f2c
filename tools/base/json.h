/* Writes JSON to a stream, and sees to commas and escapes. A writer starts as {.out = stream}.
 * `key` is NULL for an item of an array and for the outermost value. Not signal-safe. */
#ifndef XAGENT_TOOLS_BASE_JSON_H
#define XAGENT_TOOLS_BASE_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json {
    FILE *out;
    unsigned line_depth; /* values nested up to this deep get a line of their own */
    unsigned depth;
    bool has_items;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* Any bytes give a valid string, which is also safe inside an HTML script element. NULL is null. */
void json_string(struct json *json, const char *key, const char *text);
void json_unsigned(struct json *json, const char *key, uint64_t value);
/* What is not finite is null. */
void json_double(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);

#endif
