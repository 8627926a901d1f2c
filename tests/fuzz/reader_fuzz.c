/* Feeds arbitrary bytes to the reader and the analyses, and checks that their sums agree.
 * A mutation rarely gets past a checksum, so most inputs are wrapped in good frames first. */
#include <lz4frame.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/analysis/call_tree.h"
#include "tools/analysis/summary.h"
#include "tools/analysis/table.h"
#include "tools/reader/load.h"

/* The bits of an input's first byte. */
enum {
    AS_IT_IS = 1,
    WITH_FILTERS = 2,
    WITH_THREAD = 4,
    IN_VERSION_2 = 8,
    COUNTED = 16,
    EVENT_SHIFT = 5
};

static const char *const events[] = {NULL, "alloc", "live", "peak", "lock", "lock-holder"};

#define CHUNK_SEPARATOR "\xfe\xfe"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition) {
    if (!condition) {
        abort();
    }
}

static void write_frame(int file, const uint8_t *data, size_t size, uint8_t mode) {
    /* Magic, version and image; then epoch, sequence, first stack and a THREAD record. */
    static const char start[] = "XAG\1\1\0\0\0\0\0\0\0\0\0\x10\3\5\1\1\0\1\1";
    static const LZ4F_preferences_t preferences = {.frameInfo.contentChecksumFlag = 1};
    size_t start_size = mode & WITH_THREAD ? sizeof(start) - 1 : FORMAT_MAGIC_SIZE + 1;
    size_t capacity = LZ4F_compressFrameBound(start_size + size, &preferences);
    uint8_t *content = memory_zeroed(start_size + size, 1);
    uint8_t *frame = memory_zeroed(capacity, 1);
    memcpy(mempcpy(content, start, start_size), data, size);
    content[FORMAT_MAGIC_SIZE] = mode & IN_VERSION_2 ? 2 : 1;
    size_t length = LZ4F_compressFrame(frame, capacity, content, start_size + size, &preferences);
    require(write(file, frame, length) == (ssize_t)length);
    free(frame);
    free(content);
}

static void write_input(int file, uint8_t mode, const uint8_t *data, size_t size) {
    if (mode & AS_IT_IS) {
        require(write(file, data, size) == (ssize_t)size);
        return;
    }
    for (const uint8_t *end = data + size; data < end;) {
        const uint8_t *next = memmem(data, end - data, CHUNK_SEPARATOR, strlen(CHUNK_SEPARATOR));
        write_frame(file, data, (next != NULL ? next : end) - data, mode);
        data = next != NULL ? next + strlen(CHUNK_SEPARATOR) : end;
    }
}

static void check_tables(const struct profile *profile) {
    for (enum table_key key = 0; key < TABLE_BY_LOCK; key++) {
        struct table table;
        uint64_t sum = 0;
        table_build(&table, profile, key);
        for (size_t index = 0; index < table.rows.count; index++) {
            const struct table_row *row = &table.rows.items[index];
            require(row->self.weight <= row->total.weight && row->total.weight <= profile->total);
            sum += row->self.weight;
        }
        require(key == TABLE_BY_LABEL || sum == profile->total);
        table_free(&table);
    }
}

static void check_trees_and_timeline(const struct profile *profile) {
    struct call_tree tree;
    struct call_tree inverted;
    call_tree_build(&tree, profile, (struct call_tree_options){.by_process = true});
    call_tree_invert(&inverted, &tree, profile->total / 8);
    require(tree.nodes.items[CALL_TREE_ROOT].total == profile->total);
    require(inverted.nodes.items[CALL_TREE_ROOT].total == profile->total);
    call_tree_free(&inverted);
    call_tree_free(&tree);
    uint64_t sum = 0;
    for (size_t index = 0; index < profile->timeline.count; index++) {
        require(profile->timeline.items[index].sample < profile->samples.count);
        sum += profile->timeline.items[index].weight;
    }
    bool may_lack_times = profile->is_folded || profile->imported_from != NULL;
    require((may_lack_times && profile->timeline.count == 0) || sum == profile->total);
}

static void check_heap(const struct profile *profile) {
    for (size_t index = 0; index < profile->blocks.count; index++) {
        require(profile->blocks.items[index].sample < profile->samples.count);
    }
    if (profile->event_type.view == EVENT_VIEW_LIVE && !profile->is_counted &&
        !profile->is_filtered) {
        require(profile->total == profile->heap.live_bytes);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FILE *quiet;
    if (quiet == NULL) {
        /* The sanitizers and libFuzzer keep writing to the real one. */
        stderr = quiet = fopen("/dev/null", "w");
    }
    if (size == 0) {
        return 0;
    }
    int file = memfd_create("input", 0);
    write_input(file, data[0], data + 1, size - 1);
    struct load_options options = {.skip_symbols = true, .keep_timeline = true};
    options.frames = (enum frame_view)(size % (FRAMES_SCRIPT + 1));
    options.count = data[0] & COUNTED;
    options.event = events[(data[0] >> EVENT_SHIFT) % COUNT_OF(events)];
    const char *ignored = "1$";
    if (data[0] & WITH_FILTERS) {
        options.filter.ignore = (struct string_list){&ignored, 1, 1};
        options.filter.from_ns = UNITS_NS_PER_US;
        options.filter.until_ns = UNITS_NS_PER_SECOND;
    }
    char *path = memory_format("/proc/self/fd/%d", file);
    struct profile profile;
    if (profile_load(&profile, (const char *[]){path}, 1, &options)) {
        struct summary summary;
        summary_build(&summary, &profile, true);
        summary_free(&summary);
        check_tables(&profile);
        check_trees_and_timeline(&profile);
        check_heap(&profile);
        profile_free(&profile);
    }
    free(path);
    close(file);
    return 0;
}
