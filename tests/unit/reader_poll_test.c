/* A recording that is polled while it arrives in random pieces gives the profile of one load. */
#include <fcntl.h>
#include <lz4frame.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/check.h"
#include "tools/reader/load.h"
#include "tools/reader/reader.h"

enum { SEEDS = 200, IMAGES = 3, CHUNKS = 30, MOST_SAMPLES = 20, MOST_PIECE = 300 };
enum { CPU_PERIOD = 1000, FAULT_PERIOD = 7 };

static const char *const path = "growing.xag";
static const char *const events[] = {"cpu", "page-faults"};

struct bytes {
    ARRAY(uint8_t) data;
};

struct image {
    uint64_t sequence;
    uint64_t stacks;
};

struct made_recording {
    struct bytes file;
    struct image images[IMAGES];
    uint64_t totals[COUNT_OF(events)];
    size_t first_frame_size;
};

static void put(struct bytes *bytes, const void *data, size_t size) {
    for (size_t index = 0; index < size; index++) {
        *ARRAY_APPEND(bytes->data) = ((const uint8_t *)data)[index];
    }
}

static void put_numbers(struct bytes *bytes, const uint64_t *numbers, size_t count) {
    for (size_t index = 0; index < count; index++) {
        uint64_t value = numbers[index];
        for (; value >= 0x80; value >>= 7) {
            *ARRAY_APPEND(bytes->data) = (uint8_t)(value | 0x80);
        }
        *ARRAY_APPEND(bytes->data) = (uint8_t)value;
    }
}

#define PUT(bytes, ...) \
    put_numbers(bytes, (uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))

static void put_string(struct bytes *bytes, const char *text) {
    PUT(bytes, strlen(text));
    put(bytes, text, strlen(text));
}

static void put_record(struct bytes *chunk, enum format_record kind, struct bytes *body) {
    PUT(chunk, kind, body->data.count);
    put(chunk, body->data.items, body->data.count);
    body->data.count = 0;
}

/* A higher image started earlier, so the start of the profile moves back between polls. */
static void put_process(struct bytes *chunk, struct bytes *body, uint64_t image) {
    PUT(body, image, 1, 0, 0, 1000000 * (IMAGES - image + 1), 0);
    put_string(body, events[0]);
    put_record(chunk, FORMAT_RECORD_PROCESS, body);
    PUT(body, 1);
    put_string(body, events[1]);
    PUT(body, FORMAT_UNIT_EVENTS);
    put_record(chunk, FORMAT_RECORD_EVENT, body);
}

/* Each sample adds a frame to an earlier stack, which is mostly one of an earlier chunk. */
static void put_samples(struct bytes *chunk, struct image *image, uint64_t count,
                        uint64_t *random) {
    for (; count > 0; count--) {
        uint64_t parent =
            image->stacks > 0 ? FORMAT_FIRST_STACK + check_random(random) % image->stacks : 0;
        *ARRAY_APPEND(chunk->data) = FORMAT_RECORD_SAMPLE | FORMAT_SAMPLE_HAS_FRAMES;
        PUT(chunk, check_random(random) % 1000, parent, 1, 1, check_random(random) % 8);
        image->stacks++;
    }
}

static void put_frame(struct bytes *file, const struct bytes *chunk) {
    static const LZ4F_preferences_t preferences = {.frameInfo.contentChecksumFlag = 1};
    uint8_t frame[4096];
    size_t size = LZ4F_compressFrame(frame, sizeof(frame), chunk->data.items, chunk->data.count,
                                     &preferences);
    CHECK(!LZ4F_isError(size));
    put(file, frame, size);
}

static void add_chunk(struct made_recording *made, uint64_t *random) {
    uint64_t id = 1 + check_random(random) % IMAGES;
    struct image *image = &made->images[id - 1];
    struct bytes chunk = {0};
    struct bytes body = {0};
    put(&chunk, FORMAT_MAGIC, FORMAT_MAGIC_SIZE);
    PUT(&chunk, 2, id, 0, 0, 0, 0, 0, 0, 0); /* the version, and the image's eight bytes */
    PUT(&chunk, 0, image->sequence, FORMAT_FIRST_STACK + image->stacks);
    if (image->sequence++ == 0) {
        put_process(&chunk, &body, id);
    }
    for (uint64_t event = 0; event < COUNT_OF(events); event++) {
        uint64_t period = event == 0 ? CPU_PERIOD : FAULT_PERIOD;
        uint64_t count = 1 + check_random(random) % MOST_SAMPLES;
        PUT(&body, 1, id, 0, FORMAT_CLOCK_PERF, period, image->sequence * 20000, event);
        put_record(&chunk, FORMAT_RECORD_THREAD, &body);
        put_samples(&chunk, image, count, random);
        made->totals[event] += count * period;
    }
    put_frame(&made->file, &chunk);
    free(chunk.data.items);
    free(body.data.items);
}

/* Damage is a frame that was torn for good, or one with a wrong byte. The first stays whole. */
static void make_recording(struct made_recording *made, bool is_damaged, uint64_t *random) {
    for (size_t index = 0; index < CHUNKS; index++) {
        size_t start = made->file.data.count;
        add_chunk(made, random);
        size_t size = made->file.data.count - start;
        size_t place = start + check_random(random) % size;
        uint64_t fate = is_damaged && index > 0 ? check_random(random) % 8 : UINT64_MAX;
        if (fate == 0) {
            made->file.data.count = place;
        } else if (fate == 1) {
            made->file.data.items[place] ^= 0x55;
        }
        made->first_frame_size = index == 0 ? size : made->first_frame_size;
    }
}

static void poll_in_pieces(struct profile *profile, const struct made_recording *made,
                           const struct load_options *options, bool is_damaged, uint64_t *random) {
    const uint8_t *data = made->file.data.items;
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    struct builder builder;
    struct reader reader;
    builder_start(&builder, profile, options);
    CHECK(write(file, data, 1) == 1 && reader_open(&reader, &builder, &path, 1));
    for (size_t written = 1; written < made->file.data.count;) {
        size_t left = made->file.data.count - written;
        size_t size = check_random(random) % (check_random(random) % 2 ? MOST_PIECE : 4);
        size = size < left ? size : left;
        CHECK(write(file, data + written, size) == (ssize_t)size);
        written += size;
        CHECK(reader_poll(&reader, &builder));
        CHECK((profile->samples.count > 0) == (written >= made->first_frame_size));
    }
    /* What was polled is not read again, so the end finds nothing more even if it is wiped. */
    if (!is_damaged) {
        CHECK(ftruncate(file, 0) == 0 && ftruncate(file, (off_t)made->file.data.count) == 0);
    }
    CHECK(reader_finish(&reader, &builder) && profile_complete(&builder));
    CHECK(pwrite(file, data, made->file.data.count, 0) == (ssize_t)made->file.data.count);
    reader_free(&reader);
    builder_free(&builder);
    close(file);
}

static void check_same_stack(const struct profile *left, uint32_t left_stack,
                             const struct profile *right, uint32_t right_stack) {
    CHECK(left->stacks.items[left_stack].depth == right->stacks.items[right_stack].depth);
    CHECK(left->stacks.items[left_stack].stop == right->stacks.items[right_stack].stop);
    while (left_stack != PROFILE_EMPTY_STACK) {
        CHECK(profile_stack_location(left, left_stack)->address ==
              profile_stack_location(right, right_stack)->address);
        left_stack = left->stacks.items[left_stack].parent;
        right_stack = right->stacks.items[right_stack].parent;
    }
}

static void check_same(const struct profile *left, const struct profile *right) {
    CHECK(strcmp(left->event, right->event) == 0 && left->unit == right->unit);
    CHECK(left->total == right->total && left->start_real_ns == right->start_real_ns);
    CHECK(left->first_ns == right->first_ns && left->last_ns == right->last_ns);
    CHECK(left->damaged_bytes == right->damaged_bytes && left->lost_chunks == right->lost_chunks);
    CHECK(left->samples.count == right->samples.count);
    for (size_t index = 0; index < left->samples.count; index++) {
        const struct profile_sample *one = &left->samples.items[index];
        const struct profile_sample *other = &right->samples.items[index];
        CHECK(one->weight == other->weight && one->count == other->count);
        CHECK(profile_sample_process(left, one)->image ==
              profile_sample_process(right, other)->image);
        check_same_stack(left, one->stack, right, other->stack);
    }
    CHECK(left->timeline.count == right->timeline.count);
    for (size_t index = 0; index < left->timeline.count; index++) {
        CHECK(left->timeline.items[index].time_ns == right->timeline.items[index].time_ns);
        CHECK(left->timeline.items[index].sample == right->timeline.items[index].sample);
    }
}

static void polling_equals_one_load(uint64_t seed) {
    uint64_t random = seed;
    bool is_damaged = seed % 2;
    size_t event = seed / 2 % COUNT_OF(events);
    struct load_options options = {
        .event = event > 0 ? events[event] : NULL, .skip_symbols = true, .keep_timeline = true};
    struct made_recording made = {0};
    struct profile polled;
    struct profile loaded;
    make_recording(&made, is_damaged, &random);
    poll_in_pieces(&polled, &made, &options, is_damaged, &random);
    CHECK(profile_load(&loaded, &path, 1, &options));
    CHECK(is_damaged || (polled.total == made.totals[event] && polled.notes.count == 0));
    check_same(&polled, &loaded);
    profile_free(&polled);
    profile_free(&loaded);
    free(made.file.data.items);
}

int main(void) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        polling_equals_one_load(seed);
    }
    return 0;
}
