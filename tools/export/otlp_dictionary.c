#include "tools/export/otlp_dictionary.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"

enum { TRACE_ID_SIZE = 16, SPAN_ID_SIZE = 8, HEXADECIMAL = 16 };

/* Frees `entry`. */
static uint32_t add_entry(struct otlp_dictionary *dictionary, enum otlp_table table,
                          struct protobuf *entry) {
    const void *bytes = entry->bytes.count > 0 ? (const void *)entry->bytes.items : "";
    uint32_t index = intern_id(&dictionary->tables[table], bytes, entry->bytes.count);
    protobuf_free(entry);
    return index;
}

static uint32_t add_link(struct otlp_dictionary *dictionary, const uint8_t trace[TRACE_ID_SIZE],
                         const uint8_t span[SPAN_ID_SIZE]) {
    struct protobuf entry = {0};
    protobuf_bytes(&entry, OTLP_LINK_TRACE, trace, TRACE_ID_SIZE);
    protobuf_bytes(&entry, OTLP_LINK_SPAN, span, SPAN_ID_SIZE);
    return add_entry(dictionary, OTLP_LINKS, &entry);
}

void otlp_dictionary_start(struct otlp_dictionary *dictionary) {
    static const uint8_t zeros[TRACE_ID_SIZE];
    *dictionary = (struct otlp_dictionary){0};
    for (enum otlp_table table = OTLP_MAPPINGS; table < OTLP_TABLES_END; table++) {
        if (table != OTLP_LINKS) {
            add_entry(dictionary, table, &(struct protobuf){0});
        }
    }
    /* Some decoders insist on the sizes of ids, even in the link that stands for none. */
    add_link(dictionary, zeros, zeros);
}

uint32_t otlp_dictionary_string(struct otlp_dictionary *dictionary, const char *text) {
    if (text == NULL) {
        return 0;
    }
    char *clean = text_clean(text, strlen(text));
    uint32_t index = intern_id(&dictionary->tables[OTLP_STRINGS], clean, strlen(clean));
    free(clean);
    return index;
}

uint32_t otlp_dictionary_attribute(struct otlp_dictionary *dictionary, const char *key,
                                   struct protobuf *value) {
    struct protobuf entry = {0};
    protobuf_number(&entry, OTLP_ATTRIBUTE_KEY, otlp_dictionary_string(dictionary, key));
    protobuf_nest(&entry, OTLP_ATTRIBUTE_VALUE, value);
    protobuf_free(value);
    return add_entry(dictionary, OTLP_ATTRIBUTES, &entry);
}

uint32_t otlp_dictionary_text_attribute(struct otlp_dictionary *dictionary, const char *key,
                                        const char *text) {
    struct protobuf value = {0};
    protobuf_text(&value, OTLP_VALUE_TEXT, text);
    return otlp_dictionary_attribute(dictionary, key, &value);
}

static bool parse_id(const char *text, uint8_t *id, size_t size) {
    if (text == NULL || strlen(text) != 2 * size ||
        strspn(text, "0123456789abcdefABCDEF") != 2 * size || strspn(text, "0") == 2 * size) {
        return false;
    }
    for (size_t offset = 0; offset < size; offset++) {
        char digits[] = {text[2 * offset], text[2 * offset + 1], '\0'};
        id[offset] = (uint8_t)strtoul(digits, NULL, HEXADECIMAL);
    }
    return true;
}

uint32_t otlp_dictionary_link(struct otlp_dictionary *dictionary, const char *trace_id,
                              const char *span_id) {
    uint8_t trace[TRACE_ID_SIZE];
    uint8_t span[SPAN_ID_SIZE];
    return parse_id(trace_id, trace, sizeof(trace)) && parse_id(span_id, span, sizeof(span))
               ? add_link(dictionary, trace, span)
               : 0;
}

static uint32_t recall(const struct otlp_dictionary *dictionary, const void *item) {
    return map_find(&dictionary->known, (uintptr_t)item, 0);
}

static uint32_t remember(struct otlp_dictionary *dictionary, const void *item,
                         enum otlp_table table, struct protobuf *entry) {
    return map_intern(&dictionary->known, (uintptr_t)item, 0, add_entry(dictionary, table, entry));
}

/* Adds a list of one attribute, or nothing if the text is NULL. */
static void add_sole_attribute(struct otlp_dictionary *dictionary, struct protobuf *entry,
                               unsigned field, const char *key, const char *text) {
    if (text != NULL) {
        struct protobuf list = {0};
        protobuf_varint(&list, otlp_dictionary_text_attribute(dictionary, key, text));
        protobuf_nest(entry, field, &list);
        protobuf_free(&list);
    }
}

static uint32_t add_mapping(struct otlp_dictionary *dictionary,
                            const struct profile_module *module) {
    uint32_t known = module->kind == PROFILE_MODULE_NONE ? 0 : recall(dictionary, module);
    if (known != MAP_ABSENT) {
        return known;
    }
    char *build_id = memory_zeroed(module->build_id_size + 1, 2);
    for (size_t offset = 0; offset < module->build_id_size; offset++) {
        sprintf(build_id + 2 * offset, "%02x", module->build_id[offset]);
    }
    const char *file = *module->path != '\0' ? module->path : module->name;
    struct protobuf entry = {0};
    protobuf_number(&entry, OTLP_MAPPING_START, module->start);
    protobuf_number(&entry, OTLP_MAPPING_LIMIT,
                    module->end > module->start ? module->end : UINT64_MAX);
    protobuf_number(&entry, OTLP_MAPPING_FILE, otlp_dictionary_string(dictionary, file));
    add_sole_attribute(dictionary, &entry, OTLP_MAPPING_ATTRIBUTES,
                       "process.executable.build_id.gnu", *build_id != '\0' ? build_id : NULL);
    free(build_id);
    return remember(dictionary, module, OTLP_MAPPINGS, &entry);
}

/* A line has no file of its own, so a function gets an entry for each file that it has lines in. */
static uint32_t add_function(struct otlp_dictionary *dictionary, const struct profile *profile,
                             const struct profile_frame *frame) {
    const struct profile_function *function = &profile->functions.items[frame->function];
    const char *file = frame->file != NULL ? frame->file : function->file;
    struct protobuf entry = {0};
    protobuf_number(&entry, OTLP_FUNCTION_NAME, otlp_dictionary_string(dictionary, function->name));
    /* Receivers convert to pprof, which shortens a name that equals the system's. */
    if (strcmp(function->linkage_name, function->name) != 0) {
        protobuf_number(&entry, OTLP_FUNCTION_SYSTEM_NAME,
                        otlp_dictionary_string(dictionary, function->linkage_name));
    }
    protobuf_number(&entry, OTLP_FUNCTION_FILE, otlp_dictionary_string(dictionary, file));
    protobuf_number(&entry, OTLP_FUNCTION_LINE, file == function->file ? function->line : 0);
    return add_entry(dictionary, OTLP_FUNCTIONS, &entry);
}

/* NULL for the rest: a recording does not say which runtime made JIT code. */
static const char *frame_type(const struct profile_module *module) {
    return module->kind == PROFILE_MODULE_FILE     ? "native"
           : module->kind == PROFILE_MODULE_KERNEL ? "kernel"
           : module->kind == PROFILE_MODULE_SCRIPT ? "cpython"
                                                   : NULL;
}

static uint32_t add_location(struct otlp_dictionary *dictionary, const struct profile *profile,
                             const struct profile_location *location) {
    uint32_t known = recall(dictionary, location);
    if (known != MAP_ABSENT) {
        return known;
    }
    const struct profile_module *module = &profile->modules.items[location->module];
    struct protobuf entry = {0};
    struct protobuf line = {0};
    protobuf_number(&entry, OTLP_LOCATION_MAPPING, add_mapping(dictionary, module));
    if (module->kind != PROFILE_MODULE_NONE && module->kind != PROFILE_MODULE_SCRIPT) {
        protobuf_number(&entry, OTLP_LOCATION_ADDRESS, location->address + module->bias);
    }
    for (size_t depth = 0; depth < location->frame_count; depth++) {
        const struct profile_frame *frame = &location->frames[depth];
        protobuf_number(&line, OTLP_LINE_FUNCTION, add_function(dictionary, profile, frame));
        protobuf_number(&line, OTLP_LINE_NUMBER, frame->line);
        protobuf_nest(&entry, OTLP_LOCATION_LINES, &line);
    }
    protobuf_free(&line);
    add_sole_attribute(dictionary, &entry, OTLP_LOCATION_ATTRIBUTES, "profile.frame.type",
                       frame_type(module));
    return remember(dictionary, location, OTLP_LOCATIONS, &entry);
}

uint32_t otlp_dictionary_stack(struct otlp_dictionary *dictionary, const struct profile *profile,
                               uint32_t stack) {
    const struct profile_stack *stacks = profile->stacks.items;
    uint32_t known = recall(dictionary, &stacks[stack]);
    if (known != MAP_ABSENT) {
        return known;
    }
    struct protobuf list = {0};
    for (uint32_t node = stack; node != PROFILE_EMPTY_STACK; node = stacks[node].parent) {
        protobuf_varint(&list,
                        add_location(dictionary, profile, profile_stack_location(profile, node)));
    }
    struct protobuf entry = {0};
    protobuf_nest(&entry, OTLP_STACK_LOCATIONS, &list);
    protobuf_free(&list);
    return remember(dictionary, &stacks[stack], OTLP_STACKS, &entry);
}

void otlp_dictionary_finish(struct otlp_dictionary *dictionary, struct protobuf *message) {
    for (enum otlp_table table = OTLP_MAPPINGS; table < OTLP_TABLES_END; table++) {
        for (size_t index = 0; index < dictionary->tables[table].entries.count; index++) {
            const struct interned *entry = &dictionary->tables[table].entries.items[index];
            protobuf_bytes(message, table, entry->text, entry->size);
        }
        intern_free(&dictionary->tables[table]);
    }
    map_free(&dictionary->known);
}
