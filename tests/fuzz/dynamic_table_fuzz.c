/* Reads any bytes as an object's memory from address 0, with its PT_DYNAMIC segment first. */
#include <string.h>

#include "agent/shared/dynamic_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct input {
    const uint8_t *data;
    size_t size;
};

static bool read_input(const void *source, uint64_t address, void *out, size_t size) {
    const struct input *input = source;
    if (address > input->size || size > input->size - address)
        return false;
    memcpy(out, input->data + address, size);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct input input = {data, size};
    struct dynamic_object object = {.read = read_input, .source = &input, .dynamic_size = size};
    struct dynamic_table table = dynamic_table_find(&object);
    dynamic_table_count(&object, &table);
    /* Mutations would seldom find the three tags that lead to a hash table. */
    dynamic_table_count(&object, &(struct dynamic_table){.symbols = 1, .names = 1, .gnu_hash = 1});
    return 0;
}
