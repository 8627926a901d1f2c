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
    MOST_CHECKED_LINES_SIZE = 1024, /* of a line table: its length, and its start */
    BATCH_FRAMES = 64,
    BATCH_SIZE = 14 << 10,
    MOST_FRAME_SIZE = 4 << 10, /* of all that is copied for one frame */
    FIRST_COPY_OFFSET = 8,     /* in the array of the threads' copies of some bytecode */
    CODE_UNIT_SIZE = 2,
};

struct slot {
    uintptr_t code;
    uint64_t hash;
    uintptr_t copies;
    uintptr_t texts[PYTHON_TEXT_COUNT];
    uint16_t sizes[PYTHON_TEXT_COUNT];
    uint32_t id;
};

static struct slot (*sets)[WAYS];

/* What to copy for some frames, and where each part will then be. */
struct batch {
    size_t count;
    size_t range_count;
    size_t size;
    struct item {
        struct python_frame *frame;
        const struct slot *slot;
        uint16_t header, copy, end;
        uint16_t texts[PYTHON_TEXT_COUNT];
        uint16_t sizes[PYTHON_TEXT_COUNT];
    } items[BATCH_FRAMES];
    struct iovec ranges[BATCH_FRAMES * (PYTHON_TEXT_COUNT + 2)];
    uint8_t bytes[BATCH_SIZE];
};

bool python_code_init(void) {
    sets = sys_map(sizeof *sets << SET_BITS);
    return sets != NULL;
}

/* The code's slot, or else one to give it. */
static struct slot *slot_for(uintptr_t code, bool is_for_writing) {
    struct slot *set = sets[code * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SET_BITS)];
    for (size_t way = 0; way < WAYS; way++)
        if (set[way].code == code || set[way].code == 0)
            return &set[way];
    return &set[is_for_writing ? sys_random() % WAYS : 0];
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

/* Returns where it will be in the batch. */
static uint16_t plan(struct batch *batch, uintptr_t address, size_t size) {
    if (size > 0)
        batch->ranges[batch->range_count++] = (struct iovec){(void *)address, size};
    batch->size += size;
    return (uint16_t)(batch->size - size);
}

/* Neighbours mostly share their file, and in a recursion everything. */
static void plan_item(const struct python_layout *layout, struct batch *batch,
                      struct python_frame *frame, const struct slot *slot) {
    struct item *item = &batch->items[batch->count];
    const struct item *last = batch->count++ > 0 ? item - 1 : NULL;
    if (last != NULL && last->slot == slot && last->frame->copy_index == frame->copy_index) {
        *item = *last;
        item->frame = frame;
        return;
    }
    *item = (struct item){frame, slot, .header = plan(batch, frame->code, header_size(layout))};
    for (size_t i = 0; i < PYTHON_TEXT_COUNT; i++) {
        item->sizes[i] = slot->sizes[i];
        bool is_shared = last != NULL && last->slot->texts[i] == slot->texts[i] &&
                         last->sizes[i] == item->sizes[i];
        item->texts[i] = is_shared ? last->texts[i] : plan(batch, slot->texts[i], item->sizes[i]);
    }
    if (frame->copy_index != 0)
        item->copy = plan(batch, copy_entry(slot->copies, frame), sizeof(uintptr_t));
    item->end = (uint16_t)batch->size;
}

static uint64_t hash_item(const struct python_layout *layout, const struct batch *batch,
                          const struct item *item, uint32_t id) {
    const uint8_t *header = batch->bytes + item->header;
    const uint64_t fields[] = {
        python_word(header, layout->object.type),    python_word(header, layout->code.name),
        python_word(header, layout->code.file),      python_word(header, layout->code.line_table),
        python_int(header, layout->code.first_line), copies_of(layout, header),
        python_int(header, layout->object.length),
    };
    uint64_t hash = XXH3_64bits_withSeed(fields, sizeof fields, id);
    for (size_t i = 0; i < PYTHON_TEXT_COUNT; i++)
        hash = hash * UINT64_C(0x9e3779b97f4a7c15) +
               XXH3_64bits(batch->bytes + item->texts[i], item->sizes[i]);
    return hash;
}

/* `copy` is where the thread's own copy of the bytecode lies, if it has one. */
static void finish_frame(const struct python_layout *layout, struct python_frame *frame,
                         const uint8_t *header, uint32_t id, uintptr_t copy) {
    int64_t position = (int32_t)frame->instruction;
    int64_t end = FORMAT_SCRIPT_POSITION_UNKNOWN;
    if (layout->minor >= 11) {
        uintptr_t start = frame->copy_index != 0 ? copy : frame->code + layout->code.bytecode;
        position = (int32_t)(frame->instruction - (uint32_t)start);
        end = MIN(end, (int64_t)python_int(header, layout->object.length) * CODE_UNIT_SIZE);
    }
    /* A frame that has not begun points just before its first instruction. */
    bool is_known = position >= -CODE_UNIT_SIZE && position < end;
    frame->script = writer_script_frame(id, is_known ? (uint32_t)MAX(position, 0)
                                                     : FORMAT_SCRIPT_POSITION_UNKNOWN);
}

static void empty(struct batch *batch) {
    batch->count = batch->range_count = batch->size = 0;
}

/* Uses the batch, which is empty before and after. */
static bool learn(const struct python *python, struct batch *batch, struct python_frame *frame) {
    const struct python_layout *layout = &python->layout;
    uint8_t header[PYTHON_MOST_RECORD_SIZE];
    struct iovec texts[PYTHON_TEXT_COUNT];
    struct slot slot = {.code = frame->code};
    if (!sys_copy_memory(frame->code, header, header_size(layout)) ||
        python_word(header, layout->object.type) != python->code_type ||
        (slot.id = python_describe(layout, header, texts)) == 0)
        return false;
    slot.copies = copies_of(layout, header);
    struct iovec *lines = &texts[PYTHON_TEXT_LINES];
    lines->iov_len = MIN(lines->iov_len, (size_t)MOST_CHECKED_LINES_SIZE);
    for (size_t i = 0; i < PYTHON_TEXT_COUNT; i++) {
        slot.texts[i] = (uintptr_t)texts[i].iov_base;
        slot.sizes[i] = (uint16_t)texts[i].iov_len;
    }
    plan_item(layout, batch, frame, &slot);
    bool is_read = sys_read_ranges(batch->ranges, batch->range_count, batch->bytes) == batch->size;
    if (is_read) {
        slot.hash = hash_item(layout, batch, &batch->items[0], slot.id);
        *slot_for(frame->code, true) = slot;
        finish_frame(layout, frame, header, slot.id,
                     python_word(batch->bytes, batch->items[0].copy));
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
    size_t size = sys_read_ranges(batch->ranges, batch->range_count, batch->bytes);
    uint32_t id = 0;
    for (const struct item *item = batch->items;
         item < batch->items + batch->count && item->end <= size; item++) {
        if (item == batch->items || item->header != item[-1].header) {
            id = __atomic_load_n(&item->slot->id, __ATOMIC_RELAXED);
            id = hash_item(layout, batch, item, id) == item->slot->hash ? id : 0;
        }
        if (id != 0)
            finish_frame(layout, item->frame, batch->bytes + item->header, id,
                         python_word(batch->bytes, item->copy));
    }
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
        const struct slot *slot = slot_for(frame->code, false);
        if (batch.count == BATCH_FRAMES || batch.size + MOST_FRAME_SIZE > BATCH_SIZE)
            check(&python->layout, &batch);
        if (slot->code == frame->code)
            plan_item(&python->layout, &batch, frame, slot);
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
