/* Code objects die, and the next one often gets the same address, as do its strings. So the cache
 * by address only says where to look: every walk copies each object and its texts again, many in
 * one system call, and believes the cached id only if their hash is still the same. The hash covers
 * the id too, so a slot that two threads wrote at once is merely a miss. */
#include "agent/runtimes/python/code.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "agent/runtimes/python/describe.h"

enum {
    SET_BITS = 11,
    WAYS = 4,
    SLOT_COUNT = WAYS << SET_BITS,
    MOST_CHECKED_LINES_SIZE = 1024, /* of a line table: its length, and its start */
    BATCH_FRAMES = 64,
    BATCH_SIZE = 14 << 10,
    MOST_FRAME_SIZE = 4 << 10, /* of all that is copied for one frame */
    FIRST_COPY_OFFSET = 8,     /* in the array of the threads' copies of some bytecode */
    CODE_UNIT_SIZE = 2,
    MOST_GAP = 256, /* copying this costs less than one more range */
};

/* Copied for a frame: the texts, the code object, and the entry for the thread's bytecode. */
enum { PART_HEADER = PYTHON_TEXT_COUNT, PART_COPY, PART_COUNT };

struct slot {
    uint64_t hash;
    uintptr_t addresses[PART_COUNT]; /* for PART_COPY, that of the array */
    uint16_t sizes[PART_COUNT];
    uint32_t id;
};

/* Slots are given out in turn, so that those of one stack share a few pages. */
struct cache {
    struct slot slots[SLOT_COUNT];
    uint16_t sets[1 << SET_BITS][WAYS]; /* indexes of slots */
    _Atomic size_t given;
};

static struct cache *cache;

/* What to copy for some frames, and where each part will then be. */
struct batch {
    size_t count;
    size_t least_size; /* without gaps */
    size_t range_count;
    size_t size;
    struct item {
        struct python_frame *frame;
        struct slot slot;
        uint16_t offsets[PART_COUNT];
    } items[BATCH_FRAMES];
    struct iovec ranges[BATCH_FRAMES * PART_COUNT];
    uint8_t bytes[BATCH_SIZE];
};

bool python_code_init(void) {
    cache = sys_map(sizeof *cache);
    return cache != NULL;
}

static uint16_t *set_for(uintptr_t code) {
    return cache->sets[code * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SET_BITS)];
}

static struct slot *find_slot(uintptr_t code) {
    const uint16_t *set = set_for(code);
    for (size_t way = 0; way < WAYS; way++)
        if (cache->slots[set[way]].addresses[PART_HEADER] == code)
            return &cache->slots[set[way]];
    return NULL;
}

static void remember(const struct slot *new) {
    uintptr_t code = new->addresses[PART_HEADER];
    struct slot *slot = find_slot(code);
    if (slot == NULL) {
        uint16_t *set = set_for(code);
        uint16_t index = ++cache->given % SLOT_COUNT;
        for (size_t way = WAYS - 1; way > 0; way--)
            set[way] = set[way - 1];
        set[0] = index;
        slot = &cache->slots[index];
    }
    *slot = *new;
}

static size_t header_size(const struct python_layout *layout) {
    return MAX(layout->code.line_table, layout->code.copies) + sizeof(uintptr_t);
}

static uintptr_t copies_of(const struct python_layout *layout, const uint8_t *header) {
    return layout->code.copies != 0 ? python_word(header, layout->code.copies) : 0;
}

static uintptr_t copy_entry(uintptr_t copies, const struct python_frame *frame) {
    return copies + FIRST_COPY_OFFSET + frame->copy_index * sizeof(uintptr_t);
}

/* Neighbours mostly share their file, and in a recursion everything. */
static bool repeats_part(const struct batch *batch, const struct item *item, size_t part) {
    return item > batch->items && item[-1].slot.addresses[part] == item->slot.addresses[part] &&
           item[-1].slot.sizes[part] == item->slot.sizes[part];
}

static void add_item(const struct python_layout *layout, struct batch *batch,
                     struct python_frame *frame, const struct slot *slot) {
    struct item *item = &batch->items[batch->count++];
    item->frame = frame;
    item->slot = *slot;
    item->slot.addresses[PART_HEADER] = frame->code; /* another thread may be writing the slot */
    item->slot.sizes[PART_HEADER] = (uint16_t)header_size(layout);
    item->slot.addresses[PART_COPY] =
        frame->copy_index != 0 ? copy_entry(slot->addresses[PART_COPY], frame) : 0;
    item->slot.sizes[PART_COPY] = frame->copy_index != 0 ? sizeof(uintptr_t) : 0;
    for (size_t part = 0; part < PART_COUNT; part++) {
        size_t size = item->slot.sizes[part];
        if (size == 0 || repeats_part(batch, item, part))
            continue;
        batch->least_size += size;
        /* These cannot fault, and their misses overlap. The kernel would meet them one by one. */
        __builtin_prefetch((const void *)item->slot.addresses[part], 0, 2);
        __builtin_prefetch((const void *)(item->slot.addresses[part] + size - 1), 0, 2);
    }
}

/* The kernel's time goes by the number of ranges, and objects that were made together lie together.
 * Gives one range to this part of as many items as it can, and returns the next. A gap is smaller
 * than a page, so it can be read if its two sides can. */
static struct item *plan_range(struct batch *batch, struct item *first, size_t part,
                               size_t *spare) {
    uintptr_t start = first->slot.addresses[part];
    uintptr_t end = start + first->slot.sizes[part];
    struct item *next = first + 1;
    for (; next < batch->items + batch->count; next++) {
        uintptr_t from = next->slot.addresses[part];
        uintptr_t to = from + next->slot.sizes[part];
        size_t gap = from > end ? from - end : to < start ? start - to : 0;
        if (gap > MIN((size_t)MOST_GAP, *spare))
            break;
        *spare -= gap;
        start = MIN(start, from);
        end = MAX(end, to);
    }
    for (struct item *item = first; item < next; item++)
        item->offsets[part] = (uint16_t)(batch->size + item->slot.addresses[part] - start);
    if (end > start)
        batch->ranges[batch->range_count++] = (struct iovec){(void *)start, end - start};
    batch->size += end - start;
    return next;
}

static bool fetch(const struct python_layout *layout, struct batch *batch) {
    size_t parts = layout->code.copies != 0 ? PART_COUNT : PART_COPY;
    size_t spare = BATCH_SIZE - batch->least_size;
    batch->range_count = batch->size = 0;
    for (size_t part = 0; part < parts; part++)
        for (struct item *item = batch->items; item < batch->items + batch->count;)
            item = plan_range(batch, item, part, &spare);
    return sys_read_ranges(batch->ranges, batch->range_count, batch->bytes) == batch->size;
}

static const uint8_t *fetched(const struct batch *batch, const struct item *item, size_t part) {
    return batch->bytes + item->offsets[part];
}

/* `text_hashes` holds those of the item before, and then this one's. */
static uint64_t hash_item(const struct python_layout *layout, const struct batch *batch,
                          const struct item *item, uint64_t text_hashes[PYTHON_TEXT_COUNT]) {
    const uint8_t *header = fetched(batch, item, PART_HEADER);
    const uint64_t fields[] = {
        python_word(header, layout->object.type),    python_word(header, layout->code.name),
        python_word(header, layout->code.file),      python_word(header, layout->code.line_table),
        python_int(header, layout->code.first_line), copies_of(layout, header),
        python_int(header, layout->object.length),
    };
    uint64_t hash = XXH3_64bits_withSeed(fields, sizeof fields, item->slot.id);
    for (size_t i = 0; i < PYTHON_TEXT_COUNT; i++) {
        if (!repeats_part(batch, item, i))
            text_hashes[i] = XXH3_64bits(fetched(batch, item, i), item->slot.sizes[i]);
        hash = hash * UINT64_C(0x9e3779b97f4a7c15) + text_hashes[i];
    }
    return hash;
}

static void finish_frame(const struct python_layout *layout, const struct batch *batch,
                         const struct item *item) {
    struct python_frame *frame = item->frame;
    const uint8_t *header = fetched(batch, item, PART_HEADER);
    int64_t position = (int32_t)frame->instruction;
    int64_t end = FORMAT_SCRIPT_POSITION_UNKNOWN;
    if (layout->minor >= 11) {
        uintptr_t start = frame->copy_index != 0 ? python_word(fetched(batch, item, PART_COPY), 0)
                                                 : frame->code + layout->code.bytecode;
        position = (int32_t)(frame->instruction - (uint32_t)start);
        end = MIN(end, (int64_t)python_int(header, layout->object.length) * CODE_UNIT_SIZE);
    }
    /* A frame that has not begun points just before its first instruction. */
    bool is_known = position >= -CODE_UNIT_SIZE && position < end;
    frame->script = writer_script_frame(item->slot.id, is_known ? (uint32_t)MAX(position, 0)
                                                                : FORMAT_SCRIPT_POSITION_UNKNOWN);
}

static void empty(struct batch *batch) {
    batch->count = batch->least_size = 0;
}

/* Uses the batch, which is empty before and after. */
static bool learn(const struct python *python, struct batch *batch, struct python_frame *frame) {
    const struct python_layout *layout = &python->layout;
    uint8_t header[PYTHON_MOST_RECORD_SIZE];
    struct iovec texts[PYTHON_TEXT_COUNT];
    struct slot slot = {.addresses[PART_HEADER] = frame->code};
    if (!sys_copy_memory(frame->code, header, header_size(layout)) ||
        python_word(header, layout->object.type) != python->code_type ||
        (slot.id = python_describe(layout, header, texts)) == 0)
        return false;
    slot.addresses[PART_COPY] = copies_of(layout, header);
    struct iovec *lines = &texts[PYTHON_TEXT_LINES];
    lines->iov_len = MIN(lines->iov_len, (size_t)MOST_CHECKED_LINES_SIZE);
    for (size_t i = 0; i < PYTHON_TEXT_COUNT; i++) {
        slot.addresses[i] = (uintptr_t)texts[i].iov_base;
        slot.sizes[i] = (uint16_t)texts[i].iov_len;
    }
    add_item(layout, batch, frame, &slot);
    bool is_read = fetch(layout, batch);
    if (is_read) {
        slot.hash = hash_item(layout, batch, batch->items, (uint64_t[PYTHON_TEXT_COUNT]){0});
        remember(&slot);
        finish_frame(layout, batch, batch->items);
    }
    empty(batch);
    return is_read;
}

static bool is_named(const struct python_frame *frame) {
    return writer_frame_module(frame->script) == FORMAT_MODULE_SCRIPT &&
           (frame->script & WRITER_FRAME_EXACT) != 0;
}

/* Names the frames whose code is unchanged, and empties the batch. */
static void check(const struct python_layout *layout, struct batch *batch) {
    uint64_t text_hashes[PYTHON_TEXT_COUNT] = {0};
    size_t count = fetch(layout, batch) ? batch->count : 0;
    for (const struct item *item = batch->items; item < batch->items + count; item++)
        if (hash_item(layout, batch, item, text_hashes) == item->slot.hash && item->slot.id != 0)
            finish_frame(layout, batch, item);
    empty(batch);
}

/* From 3.13, the only code inside the interpreter's image is a stub that runs under __init__. */
static bool is_stub(const struct python *python, const struct python_frame *frame) {
    return python->layout.minor >= 13 && python_range_holds(python->image, frame->code);
}

bool python_code_name_frames(const struct python *python, struct python_chain *chain) {
    struct python_frame *end = chain->frames + chain->depth;
    struct batch batch;
    empty(&batch);
    for (struct python_frame *frame = chain->frames; frame < end; frame++) {
        if (frame->code == 0 || is_named(frame)) /* no address looks like that */
            return false;
        const struct slot *slot = find_slot(frame->code);
        if (batch.count == BATCH_FRAMES || batch.least_size + MOST_FRAME_SIZE > BATCH_SIZE)
            check(&python->layout, &batch);
        if (slot != NULL)
            add_item(&python->layout, &batch, frame, slot);
    }
    check(&python->layout, &batch);
    for (struct python_frame *frame = chain->frames; frame < end; frame++) {
        if (is_stub(python, frame))
            frame->script = 0;
        else if (!is_named(frame) && !learn(python, &batch, frame))
            return false;
    }
    return true;
}
