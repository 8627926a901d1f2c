#include "tools/symbols/split_package.h"

#include <string.h>

enum { GNU_VERSION = 2, STANDARD_VERSION = 5, WORD = 4, ID_SIZE = 8 };
enum { COLUMN_INFO = 1, COLUMN_ABBREV = 3, COLUMN_STR_OFFSETS = 6, COLUMN_RNGLISTS = 8 };

/* It is followed by the slots' ids, the slots' rows, the columns' kinds, a table of offsets and one
 * of sizes. */
struct index_header {
    uint32_t version;
    uint32_t columns;
    uint32_t rows;
    uint32_t slots;
};

/* 0 past the end. */
static uint64_t number_at(struct split_bytes bytes, uint64_t offset, size_t size) {
    uint64_t number = 0;
    if (offset <= bytes.size && size <= bytes.size - offset)
        memcpy(&number, bytes.start + offset, size);
    return number;
}

/* Rows count from 1, and 0 is none. */
static uint64_t find_row(struct split_bytes index, const struct index_header *header, uint64_t id) {
    uint64_t mask = header->slots - 1;
    uint64_t rows = sizeof *header + (uint64_t)header->slots * ID_SIZE;
    uint64_t slot = id & mask;
    for (uint32_t tries = 0; tries < header->slots; tries++) {
        uint64_t row = number_at(index, rows + slot * WORD, WORD);
        if (row == 0 || number_at(index, sizeof *header + slot * ID_SIZE, ID_SIZE) == id)
            return row;
        slot = (slot + ((id >> 32 & mask) | 1)) & mask;
    }
    return 0;
}

static enum split_section section_of_column(uint64_t kind, uint32_t version) {
    switch (kind) {
    case COLUMN_INFO:
        return SPLIT_INFO;
    case COLUMN_ABBREV:
        return SPLIT_ABBREV;
    case COLUMN_STR_OFFSETS:
        return SPLIT_STR_OFFSETS;
    case COLUMN_RNGLISTS:
        return version == STANDARD_VERSION ? SPLIT_RNGLISTS : SPLIT_SECTION_COUNT;
    default:
        return SPLIT_SECTION_COUNT;
    }
}

/* All units share the strings, which may take gigabytes, so a unit gets only its own. Returns false
 * if those would be more than all, as they can be where strings overlap. */
static bool take_own_strings(struct split_bytes strings, struct split_bytes offsets,
                             uint32_t version, struct elf_bytes unit[SPLIT_SECTION_COUNT]) {
    struct split_bytes info = {unit[SPLIT_INFO].items, unit[SPLIT_INFO].count};
    size_t width = number_at(info, 0, WORD) == UINT32_MAX ? 2 * WORD : WORD;
    size_t header_size = version == STANDARD_VERSION ? 2 * width : 0;
    if (header_size > offsets.size)
        return false;
    elf_bytes_add(&unit[SPLIT_STR_OFFSETS], offsets.start, header_size);
    for (size_t at = header_size; at + width <= offsets.size; at += width) {
        uint64_t old_offset = number_at(offsets, at, width);
        uint64_t new_offset = unit[SPLIT_STR].count;
        if (old_offset >= strings.size || new_offset > strings.size)
            return false;
        const char *text = (const char *)strings.start + old_offset;
        elf_bytes_add(&unit[SPLIT_STR], text, strnlen(text, strings.size - old_offset));
        elf_bytes_add(&unit[SPLIT_STR], "", 1);
        elf_bytes_add(&unit[SPLIT_STR_OFFSETS], &new_offset, width);
    }
    return true;
}

bool split_package_extract(struct split_bytes index,
                           const struct split_bytes sections[SPLIT_SECTION_COUNT], uint64_t id,
                           struct elf_bytes unit[SPLIT_SECTION_COUNT]) {
    struct index_header header;
    if (index.size < sizeof header)
        return false;
    memcpy(&header, index.start, sizeof header);
    uint64_t cells = (uint64_t)header.rows * header.columns;
    uint64_t row = find_row(index, &header, id);
    if ((header.version != GNU_VERSION && header.version != STANDARD_VERSION) || row == 0 ||
        row > header.rows || cells > index.size)
        return false;
    uint64_t kinds = sizeof header + (uint64_t)header.slots * (ID_SIZE + WORD);
    struct split_bytes parts[SPLIT_SECTION_COUNT] = {0};
    for (uint64_t column = 0; column < header.columns; column++) {
        enum split_section section =
            section_of_column(number_at(index, kinds + column * WORD, WORD), header.version);
        uint64_t cell = kinds + (row * header.columns + column) * WORD;
        uint64_t offset = number_at(index, cell, WORD);
        uint64_t size = number_at(index, cell + cells * WORD, WORD);
        if (section == SPLIT_SECTION_COUNT || size == 0)
            continue;
        if (offset + size > sections[section].size)
            return false;
        parts[section] = (struct split_bytes){sections[section].start + offset, size};
    }
    parts[SPLIT_STR] = sections[SPLIT_STR];
    for (size_t i = 0; i < SPLIT_STR_OFFSETS; i++)
        elf_bytes_add(&unit[i], parts[i].start, parts[i].size);
    if (!take_own_strings(parts[SPLIT_STR], parts[SPLIT_STR_OFFSETS], header.version, unit)) {
        for (size_t i = SPLIT_STR_OFFSETS; i < SPLIT_SECTION_COUNT; i++) {
            unit[i].count = 0;
            elf_bytes_add(&unit[i], parts[i].start, parts[i].size);
        }
    }
    return unit[SPLIT_INFO].count > 0;
}
