/* An instance has a dictionary, or only an array of values whose keys its class holds.
 *
 *   3.9, 3.10   the class says where the instance points to its dictionary
 *   3.11        two words before the instance point to the values and to the dictionary
 *   3.12        one word does, and its lowest bit says to which
 *   from 3.13   that word is for the dictionary, and the values follow the instance */
#include "agent/runtimes/python/attribute.h"

enum {
    WORD = sizeof(uintptr_t),
    MOST_KEYS = 256,
    /* In types and dictionaries, from the object's pointer to its type, which ends its header. */
    TYPE_INSTANCE_SIZE = 24,
    TYPE_FLAGS = 160,
    TYPE_DICT_OFFSET = 280,
    DICT_KEYS = 24,
    DICT_VALUES = 32,
    /* In the keys of a dictionary. The old ones are those before 3.11. */
    OLD_KEYS_SLOTS = 8,
    OLD_KEYS_COUNT = 32,
    OLD_KEYS_INDEX = 40,
    KEYS_LOG_INDEX_SIZE = 9,
    KEYS_KIND = 10,
    KEYS_COUNT = 24,
    KEYS_INDEX = 32,
    KIND_WITH_HASHES = 0,
    /* In an array of values, from 3.13. */
    VALUES_ARE_VALID = 3,
    VALUES_FIRST = 8,
    /* Flags of a type. */
    HAS_INLINE_VALUES = 1 << 2,
    HAS_MANAGED_DICT = 1 << 4,
    IS_STRING = 1 << 28,
    IS_DICT = 1 << 29,
};

struct table {
    uintptr_t keys;
    uintptr_t values; /* 0 if each stands behind its key */
};

struct entries {
    uintptr_t first_key;
    size_t stride;
    size_t count;
};

static uintptr_t field_of(const struct python_layout *layout, uintptr_t object, size_t offset) {
    return python_word_at(object + layout->object.type + offset);
}

static bool has_flag(const struct python_layout *layout, uintptr_t object, uintptr_t flag) {
    return (field_of(layout, field_of(layout, object, 0), TYPE_FLAGS) & flag) != 0;
}

static struct table table_of_dict(const struct python_layout *layout, uintptr_t dict) {
    if (!has_flag(layout, dict, IS_DICT))
        return (struct table){0};
    return (struct table){field_of(layout, dict, DICT_KEYS), field_of(layout, dict, DICT_VALUES)};
}

static uintptr_t inline_values(const struct python_layout *layout, uintptr_t instance,
                               uintptr_t type) {
    uintptr_t values = instance + field_of(layout, type, TYPE_INSTANCE_SIZE);
    bool are_valid = has_flag(layout, instance, HAS_INLINE_VALUES) &&
                     (uint8_t)python_word_at(values + VALUES_ARE_VALID) != 0;
    return are_valid ? values : 0;
}

/* ht_cached_keys, from 3.11. */
static uintptr_t shared_keys(const struct python_layout *layout, uintptr_t type) {
    return field_of(layout, type, layout->minor == 11 ? 864 : layout->minor < 15 ? 872 : 880);
}

static struct table table_of_instance(const struct python_layout *layout, uintptr_t instance) {
    uintptr_t type = field_of(layout, instance, 0);
    if (layout->minor < 11 || !has_flag(layout, instance, HAS_MANAGED_DICT)) {
        intptr_t offset = (intptr_t)field_of(layout, type, TYPE_DICT_OFFSET);
        return table_of_dict(layout, offset > 0 ? python_word_at(instance + (size_t)offset) : 0);
    }
    uintptr_t dict = python_word_at(instance - (size_t)(layout->is_free_threaded ? 1 : 3) * WORD);
    uintptr_t values = 0;
    if (layout->minor == 11)
        values = python_word_at(instance - (size_t)4 * WORD);
    else if (layout->minor == 12 && (dict & 1) != 0)
        values = dict + 1;
    else if (layout->minor >= 13 && dict == 0)
        values = inline_values(layout, instance, type);
    return values != 0 ? (struct table){shared_keys(layout, type), values}
                       : table_of_dict(layout, dict);
}

/* The entries follow an index. Each is a key and a value, and some have a hash before those. */
static struct entries entries_of(const struct python_layout *layout, uintptr_t keys) {
    enum { PLAIN_SIZE = 2 * WORD, HASHED_SIZE = 3 * WORD, MOST_LOG_SIZE = 32 };
    uint8_t header[OLD_KEYS_INDEX];
    if (!sys_copy_memory(keys, header, sizeof header))
        return (struct entries){0};
    if (layout->minor < 11) {
        size_t slots = python_word(header, OLD_KEYS_SLOTS);
        size_t width = slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4;
        return (struct entries){keys + OLD_KEYS_INDEX + slots * width + WORD, HASHED_SIZE,
                                python_word(header, OLD_KEYS_COUNT)};
    }
    if (header[KEYS_LOG_INDEX_SIZE] > MOST_LOG_SIZE)
        return (struct entries){0};
    uintptr_t first = keys + KEYS_INDEX + ((size_t)1 << header[KEYS_LOG_INDEX_SIZE]);
    size_t count = python_word(header, KEYS_COUNT);
    return header[KEYS_KIND] == KIND_WITH_HASHES
               ? (struct entries){first + WORD, HASHED_SIZE, count}
               : (struct entries){first, PLAIN_SIZE, count};
}

static bool read_if_string(const struct python_layout *layout, uintptr_t object,
                           char out[PYTHON_UTF8_SIZE]) {
    struct iovec text;
    return has_flag(layout, object, IS_STRING) && python_read_string(layout, object, out, &text);
}

bool python_attribute_read_string(const struct python_layout *layout, uintptr_t instance,
                                  const char *name, char out[PYTHON_UTF8_SIZE]) {
    struct table table = table_of_instance(layout, instance);
    struct entries entries = entries_of(layout, table.keys);
    uintptr_t first_value = table.values + (layout->minor >= 13 ? VALUES_FIRST : 0);
    for (size_t i = 0; i < MIN(entries.count, (size_t)MOST_KEYS); i++) {
        uintptr_t entry = entries.first_key + i * entries.stride;
        uintptr_t key = python_word_at(entry);
        if (python_word_at(key + layout->object.length) != strlen(name) ||
            !read_if_string(layout, key, out) || strcmp(out, name) != 0)
            continue;
        uintptr_t value = python_word_at(table.values != 0 ? first_value + i * WORD : entry + WORD);
        return read_if_string(layout, value, out);
    }
    return false;
}
