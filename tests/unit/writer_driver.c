/* Writes seeded random samples to a recording, and prints each as a folded line, for the reader to
 * be compared with. Usage: writer_driver SEED FILE */
#include <inttypes.h>

#include "tests/unit/check.h"
#include "writer/writer.h"

enum { SAMPLES = 4000, MODULES = 40, TABLE_SIZE = 4096, PERIOD = 1000 };

static FILE *file;
static uint32_t epoch;

static uint32_t next_epoch(void) {
    return epoch++;
}

static const struct writer_module *describe_module(uint32_t id) {
    static char path[64];
    static const struct writer_module module = {.path = path, .file_size = 1};
    snprintf(path, sizeof path, "/nonexistent/m%" PRIu32, id);
    return &module;
}

static const char *note(size_t index, enum format_severity *severity) {
    *severity = FORMAT_NOTE_INFO;
    return index == 0 ? "A note." : NULL;
}

static void emit(const void *frame, size_t size) {
    CHECK(fwrite(frame, 1, size, file) == size);
}

/* Keeps the outer part of the last stack, as real samples do. `frames` is filled from its end. */
static size_t change_stack(uint64_t *seed, uint64_t *frames, size_t depth) {
    size_t kept = check_random(seed) % (depth + 1) % 40;
    depth = check_random(seed) % 300 == 0 ? WRITER_MAX_DEPTH : kept + 1 + check_random(seed) % 6;
    for (size_t i = kept; i < depth; i++) {
        uint64_t address = check_random(seed) >> (check_random(seed) % 4 == 0 ? 20 : 62);
        frames[WRITER_MAX_DEPTH - 1 - i] =
            writer_frame(FORMAT_FIRST_MODULE + address % MODULES, address, true);
    }
    return depth;
}

static void print_folded(const struct writer_sample *sample) {
    printf("driver%s", sample->stop != FORMAT_STOP_COMPLETE ? ";[truncated]" : "");
    for (size_t i = sample->depth; i-- > 0;)
        printf(";m%" PRIu32 "+0x%" PRIx64, writer_frame_module(sample->frames[i]),
               sample->frames[i] & WRITER_FRAME_ADDRESS_MASK);
    printf("%s %" PRIu64 " %s\n", sample->state == FORMAT_STATE_KERNEL ? ";[kernel]" : "",
           sample->weight, sample->labels + 2);
}

int main(int argc, char **argv) {
    static uint64_t frames[WRITER_MAX_DEPTH];
    CHECK(argc == 3 && (file = fopen(argv[2], "wb")) != NULL);
    uint64_t seed = strtoull(argv[1], NULL, 10);
    struct writer_process process = {
        .image = seed, .pid = 1, .name = "driver", .events = {{"cpu"}}, .event_count = 1};
    struct writer_source source = {.process = &process,
                                   .next_epoch = next_epoch,
                                   .module = describe_module,
                                   .note = note,
                                   .emit = emit};
    void *memory = calloc(1, writer_memory_size(TABLE_SIZE));
    struct writer *writer = writer_create(memory, TABLE_SIZE, &source);
    size_t depth = 0;
    for (uint64_t i = 0; i < SAMPLES; i++) {
        if (i == 0 || check_random(&seed) % 50 == 0)
            writer_put_thread(writer, &(struct writer_thread){1 + i % 5, 1, .period = PERIOD});
        if (check_random(&seed) % 200 == 0)
            writer_flush(writer);
        char labels[32];
        int size = snprintf(labels, sizeof labels, "k%c%" PRIu64, 0, check_random(&seed) % 500);
        depth = change_stack(&seed, frames, depth);
        struct writer_sample sample = {
            .time_us = i * 100,
            .weight = check_random(&seed) % 3 != 0 ? PERIOD : 1 + (check_random(&seed) >> 24),
            .state = check_random(&seed) % 2 != 0 ? FORMAT_STATE_USER : FORMAT_STATE_KERNEL,
            .stop = check_random(&seed) % 9 != 0 ? FORMAT_STOP_COMPLETE : FORMAT_STOP_TOO_DEEP,
            .frames = frames + WRITER_MAX_DEPTH - depth,
            .depth = depth,
            .labels = labels,
            .labels_size = (size_t)size + 1,
        };
        writer_put_sample(writer, &sample);
        print_folded(&sample);
    }
    writer_put_end(writer, FORMAT_END_EXIT, 0);
    writer_flush(writer);
    CHECK(fclose(file) == 0 && epoch > 2);
    free(memory);
    return 0;
}
