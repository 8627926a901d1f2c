#include "tools/base/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"

static void write_string(FILE *out, const char *text) {
    char *clean = text_clean(text, strlen(text));
    fputc('"', out);
    for (const char *next = clean; *next != '\0'; next++) {
        if (*next == '"' || *next == '\\') {
            fputc_unlocked('\\', out);
        }
        if (*next == '<' && (next[1] == '/' || next[1] == '!')) {
            fputs("\\u003c", out);
        } else {
            fputc_unlocked(*next, out);
        }
    }
    fputc('"', out);
    free(clean);
}

static void break_line(const struct json *json) {
    fprintf(json->out, "\n%*s", (int)json->depth * 2, "");
}

static void begin_value(struct json *json, const char *key) {
    bool is_spaced = json->line_depth > 0;
    if (json->has_items) {
        fputc(',', json->out);
    }
    if (json->depth > 0 && json->depth <= json->line_depth) {
        break_line(json);
    } else if (json->has_items && is_spaced) {
        fputc(' ', json->out);
    }
    if (key != NULL) {
        write_string(json->out, key);
        fputs(is_spaced ? ": " : ":", json->out);
    }
    json->has_items = true;
}

static void begin_group(struct json *json, const char *key, char bracket) {
    begin_value(json, key);
    fputc(bracket, json->out);
    json->depth++;
    json->has_items = false;
}

static void end_group(struct json *json, char bracket) {
    json->depth--;
    if (json->has_items && json->depth < json->line_depth) {
        break_line(json);
    }
    fputc(bracket, json->out);
    json->has_items = true;
    if (json->depth == 0) {
        fputc('\n', json->out);
    }
}

void json_begin_object(struct json *json, const char *key) {
    begin_group(json, key, '{');
}

void json_end_object(struct json *json) {
    end_group(json, '}');
}

void json_begin_array(struct json *json, const char *key) {
    begin_group(json, key, '[');
}

void json_end_array(struct json *json) {
    end_group(json, ']');
}

void json_null(struct json *json, const char *key) {
    begin_value(json, key);
    fputs("null", json->out);
}

void json_string(struct json *json, const char *key, const char *text) {
    if (text == NULL) {
        json_null(json, key);
        return;
    }
    begin_value(json, key);
    write_string(json->out, text);
}

void json_unsigned(struct json *json, const char *key, uint64_t value) {
    begin_value(json, key);
    fprintf(json->out, "%" PRIu64, value);
}

void json_double(struct json *json, const char *key, double value) {
    if (!isfinite(value)) {
        json_null(json, key);
        return;
    }
    begin_value(json, key);
    fprintf(json->out, "%.15g", value);
}

void json_bool(struct json *json, const char *key, bool value) {
    begin_value(json, key);
    fputs(value ? "true" : "false", json->out);
}
