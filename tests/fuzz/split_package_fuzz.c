/* Reads any bytes as the index of a .dwp package, and as each of its other sections too. */
#include <stdlib.h>
#include <string.h>

#include "tools/symbols/split_package.h"

enum { FIRST_ID_OFFSET = 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint64_t id = 0;
    if (size >= FIRST_ID_OFFSET + sizeof id)
        memcpy(&id, data + FIRST_ID_OFFSET, sizeof id);
    struct split_bytes sections[SPLIT_SECTION_COUNT];
    struct elf_bytes unit[SPLIT_SECTION_COUNT] = {0};
    for (size_t i = 0; i < SPLIT_SECTION_COUNT; i++)
        sections[i] = (struct split_bytes){data, size};
    split_package_extract(sections[0], sections, id, unit);
    for (size_t i = 0; i < SPLIT_SECTION_COUNT; i++) {
        if (unit[i].count > 2 * size + 1)
            abort();
        free(unit[i].items);
    }
    return 0;
}
