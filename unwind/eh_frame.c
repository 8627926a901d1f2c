#include "unwind/eh_frame.h"

#include <stdatomic.h>

/* How pointers are encoded (DW_EH_PE_*): a format, and what the value is relative to. */
enum {
    POINTER_NATIVE = 0x00,
    POINTER_ULEB = 0x01,
    POINTER_U16 = 0x02,
    POINTER_U32 = 0x03,
    POINTER_U64 = 0x04,
    POINTER_SLEB = 0x09,
    POINTER_S16 = 0x0a,
    POINTER_S32 = 0x0b,
    POINTER_S64 = 0x0c,
    POINTER_FORMAT_MASK = 0x0f,
    POINTER_FROM_HERE = 0x10,
    POINTER_FROM_HEADER = 0x30,
};

/* Bounds the time that one entry can take. */
enum { LARGEST_RECORD = 1 << 20 };

enum { SEARCH_WAYS = 8, CACHE_LINE = 64 };

/* Where in its index the last search for an address of each region of code ended. Regions of all
 * modules share the places, as a search checks what it finds here. */
enum { REGION_BITS = 14, REGION_COUNT = 1024, NEARBY_ENTRIES = 128 };
static _Atomic uint32_t last_found[REGION_COUNT];

struct augmentation {
    bool has_data;
    uint8_t pointer_encoding;
};

static uint64_t read_number(struct cursor *cursor, uint8_t encoding) {
    switch (encoding & POINTER_FORMAT_MASK) {
    case POINTER_S32:
        return (uint64_t)(int32_t)cursor_unsigned(cursor, 4);
    case POINTER_U32:
        return cursor_unsigned(cursor, 4);
    case POINTER_S16:
        return (uint64_t)(int16_t)cursor_unsigned(cursor, 2);
    case POINTER_U16:
        return cursor_unsigned(cursor, 2);
    case POINTER_NATIVE:
    case POINTER_S64:
    case POINTER_U64:
        return cursor_unsigned(cursor, 8);
    case POINTER_SLEB:
        return cursor_sleb(cursor);
    case POINTER_ULEB:
        return cursor_uleb(cursor);
    default:
        return cursor_fail(cursor);
    }
}

static uintptr_t read_pointer(const struct unwind_section *section, struct cursor *cursor,
                              uint8_t encoding) {
    uintptr_t here = section->address + (cursor->at - section->bytes.start);
    uint64_t value = read_number(cursor, encoding);
    int relative_to = encoding & ~POINTER_FORMAT_MASK;
    if (relative_to == POINTER_FROM_HERE)
        return here + value;
    return relative_to == 0 ? value : cursor_fail(cursor);
}

struct frame_record eh_frame_open_record(const struct unwind_section *section, uintptr_t address) {
    struct cursor cursor = cursor_at(section->bytes, address);
    uint64_t size = cursor_unsigned(&cursor, 4);
    bool is_64_bit = size == UINT32_MAX;
    if (is_64_bit)
        size = cursor_unsigned(&cursor, 8);
    if (size > LARGEST_RECORD)
        cursor_fail(&cursor);
    struct frame_record record = {.content = cursor_take(&cursor, size)};
    uintptr_t here = record.content.at;
    if (section->is_debug_frame) {
        uint64_t offset = is_64_bit ? cursor_unsigned(&record.content, 8)
                                    : (uint64_t)(int32_t)cursor_unsigned(&record.content, 4);
        record.is_cie = offset == UINT64_MAX;
        record.cie = section->bytes.start + offset;
    } else {
        record.cie = here - cursor_unsigned(&record.content, 4);
        record.is_cie = record.cie == here;
    }
    return record;
}

static bool read_augmentation(struct cursor letters, struct cursor *cie, struct fde *fde,
                              struct augmentation *augmentation) {
    *augmentation = (struct augmentation){false, POINTER_NATIVE};
    fde->is_signal_frame = false;
    uint8_t letter = cursor_byte(&letters);
    if (letter != 'z')
        return letter == 0;
    augmentation->has_data = true;
    struct cursor data = cursor_take(cie, cursor_uleb(cie));
    while ((letter = cursor_byte(&letters)) != 0) {
        if (letter == 'R')
            augmentation->pointer_encoding = cursor_byte(&data);
        else if (letter == 'P')
            read_number(&data, cursor_byte(&data));
        else if (letter == 'L')
            cursor_byte(&data);
        else if (letter == 'S')
            fde->is_signal_frame = true;
        else if (letter != 'B' && letter != 'G') /* aarch64's signing key and tagged stack */
            return false;
    }
    return !data.failed;
}

/* Reads the common entry (CIE) that an FDE refers to. */
static bool read_cie(const struct unwind_section *section, uintptr_t address, struct fde *fde,
                     struct augmentation *augmentation) {
    struct frame_record record = eh_frame_open_record(section, address);
    struct cursor cie = record.content;
    uint8_t version = cursor_byte(&cie);
    if (!record.is_cie || (version != 1 && version != 3 && version != 4))
        return false;
    struct cursor letters = cie;
    while (cursor_byte(&cie) != 0)
        continue;
    /* The size of an address, then that of a segment selector, which must be 0. */
    if (version == 4 && cursor_unsigned(&cie, 2) != sizeof(uintptr_t))
        return false;
    fde->code_factor = cursor_uleb(&cie);
    fde->data_factor = cursor_sleb(&cie);
    fde->return_column = version == 1 ? cursor_byte(&cie) : cursor_uleb(&cie);
    if (!read_augmentation(letters, &cie, fde, augmentation))
        return false;
    fde->initial_instructions = cie;
    return !cie.failed;
}

bool eh_frame_read_fde(const struct unwind_section *section, uintptr_t address, struct fde *fde) {
    struct frame_record opened = eh_frame_open_record(section, address);
    struct cursor record = opened.content;
    struct augmentation augmentation;
    if (opened.is_cie || !read_cie(section, opened.cie, fde, &augmentation))
        return false;
    fde->tables = section->bytes;
    fde->start = read_pointer(section, &record, augmentation.pointer_encoding);
    fde->end = fde->start + read_number(&record, augmentation.pointer_encoding);
    if (augmentation.has_data)
        cursor_take(&record, cursor_uleb(&record));
    fde->instructions = record;
    return !record.failed;
}

size_t eh_frame_open_index(const struct unwind_module *module,
                           const struct eh_frame_index_entry **entries) {
    if (module->eh_frame_hdr == 0)
        return 0;
    struct cursor header = cursor_at(module->tables, module->eh_frame_hdr);
    uint8_t version = cursor_byte(&header);
    uint8_t section_encoding = cursor_byte(&header);
    uint8_t count_encoding = cursor_byte(&header);
    uint8_t entry_encoding = cursor_byte(&header);
    /* Most entries share a CIE at the start of the section, which can load during the search. */
    uintptr_t here = header.at;
    __builtin_prefetch((const void *)(here + read_number(&header, section_encoding)));
    uint64_t count = read_number(&header, count_encoding);
    if (header.failed || version != 1 || entry_encoding != (POINTER_FROM_HEADER | POINTER_S32) ||
        header.at % _Alignof(struct eh_frame_index_entry) != 0 ||
        count > (header.end - header.at) / sizeof **entries)
        return 0;
    *entries = (const struct eh_frame_index_entry *)header.at;
    return count;
}

/* The last entry that starts at or before `wanted`, or else the first. The index is mostly out of
 * cache, so each round has several probes that wait for memory together. */
static const struct eh_frame_index_entry *search(const struct eh_frame_index_entry *entries,
                                                 size_t count, int64_t wanted) {
    while (count > 1) {
        size_t stride = (count + SEARCH_WAYS - 1) / SEARCH_WAYS;
        size_t skipped = 0;
        for (size_t probe = stride; probe < count; probe += stride)
            skipped += (size_t)(entries[probe].function <= wanted) * stride;
        entries += skipped;
        count = count - skipped < stride ? count - skipped : stride;
    }
    return entries;
}

/* A whole search touches a dozen pages of a large index, and one nearby only one or two. */
static const struct eh_frame_index_entry *
search_nearby_first(const struct eh_frame_index_entry *entries, size_t count, int64_t wanted,
                    uintptr_t address) {
    _Atomic uint32_t *place = &last_found[(address >> REGION_BITS) % REGION_COUNT];
    size_t middle = atomic_load_explicit(place, memory_order_relaxed);
    if (middle >= NEARBY_ENTRIES && middle + NEARBY_ENTRIES < count) {
        const struct eh_frame_index_entry *first = entries + middle - NEARBY_ENTRIES;
        const struct eh_frame_index_entry *found = search(first, 2 * NEARBY_ENTRIES, wanted);
        if (found->function <= wanted && found[1].function > wanted)
            return found;
    }
    const struct eh_frame_index_entry *found = search(entries, count, wanted);
    atomic_store_explicit(place, (uint32_t)(found - entries), memory_order_relaxed);
    return found;
}

bool eh_frame_find(const struct unwind_module *module, uintptr_t address, struct fde *fde) {
    const struct eh_frame_index_entry *entries = NULL;
    size_t count = eh_frame_open_index(module, &entries);
    if (count == 0)
        return false;
    const struct eh_frame_index_entry *entry =
        search_nearby_first(entries, count, (int64_t)(address - module->eh_frame_hdr), address);
    struct unwind_section in_place = {module->tables, module->tables.start, false};
    uintptr_t record = module->eh_frame_hdr + (uintptr_t)(intptr_t)entry->fde;
    __builtin_prefetch((const void *)(record + CACHE_LINE));
    __builtin_prefetch((const void *)(record + 2 * CACHE_LINE));
    return eh_frame_read_fde(&in_place, record, fde) && address >= fde->start && address < fde->end;
}
