#include "tools/reader/module_exports.h"

#include <string.h>

/* Every process and epoch that repeats a module's parts cuts them alike, so any of them will do
 * for the next one. */
bool module_exports_read(struct chunk_state *state, struct cursor *body) {
    struct builder *builder = state->builder;
    uint32_t index = map_find(&builder->module_ids, state->process, cursor_field(body));
    uint64_t size = cursor_field(body);
    uint64_t symbols_size = cursor_field(body);
    uint64_t offset = cursor_field(body);
    struct cursor part = cursor_string_field(body);
    size_t part_size = cursor_left(&part);
    if (body->failed || size > FORMAT_MAX_EXPORTS_SIZE || symbols_size > size || offset > size ||
        part_size > size - offset) {
        return false;
    }
    if (index == MAP_ABSENT || part_size == 0) {
        return true;
    }
    while (builder->partial_exports.count <= index) {
        *ARRAY_APPEND(builder->partial_exports) = (struct partial_exports){0};
    }
    struct partial_exports *known = &builder->partial_exports.items[index];
    struct profile_module *module = &builder->profile->modules.items[index];
    if (module->exports_size > 0 || offset != known->size) {
        return true;
    }
    known->size += part_size;
    known->bytes = memory_resize(known->bytes, known->size, 1);
    memcpy(known->bytes + offset, part.next, part_size);
    if (known->size == size) {
        module->exports =
            (const uint8_t *)intern_bytes(&builder->profile->strings, known->bytes, size);
        module->exports_size = size;
        module->exported_symbols_size = symbols_size;
    }
    return true;
}
