/* Decodes records that are laid out here as linux/perf_event.h specifies. */
#include "agent/sources/perf_ring.h"

#include <string.h>

#include "tests/unit/check.h"

enum { RING_WORDS = 64 };
#define KERNEL_ADDRESS UINT64_C(0xffffffff81000000)

static struct perf_event_mmap_page control;
static uint64_t data[RING_WORDS];
static struct perf_ring ring;
static struct perf_sample sample;

static void start_ring(uint64_t extra_sample_type, uint64_t first_word) {
    control.data_head = control.data_tail = first_word * sizeof data[0];
    ring = (struct perf_ring){&control, (const char *)data, sizeof data,
                              .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_READ | extra_sample_type};
}

static void put_word(uint64_t word) {
    data[control.data_head / sizeof word % RING_WORDS] = word;
    control.data_head += sizeof word;
}

static void put_record(uint32_t type, uint16_t misc, const uint64_t *words, size_t size) {
    struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + size)};
    uint64_t word;
    memcpy(&word, &header, sizeof word);
    put_word(word);
    for (size_t i = 0; i < size / sizeof word; i++)
        put_word(words[i]);
}

#define PUT(type, misc, ...) \
    put_record(type, misc, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))
#define PUT_USER_SAMPLE(...) \
    PUT(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP, __VA_ARGS__)

static void a_record_may_wrap_anywhere(void) {
    for (uint64_t first = 0; first < RING_WORDS; first++) {
        start_ring(0, first);
        PUT_USER_SAMPLE(0x401000, 500, 10, 10);
        PUT_USER_SAMPLE(0x402000, 1200, 30, 30);
        CHECK(perf_ring_next(&ring, &sample) && sample.address == 0x401000 && sample.events == 500);
        CHECK(perf_ring_next(&ring, &sample) && sample.address == 0x402000 && sample.events == 700);
        CHECK(!sample.is_in_kernel && perf_ring_scaled_events(&ring, 1, 0, &sample) == 700);
        CHECK(!perf_ring_next(&ring, &sample) && control.data_tail == control.data_head);
    }
}

static void counts_are_scaled_for_multiplexing_but_not_for_the_other_core(void) {
    start_ring(0, 0);
    PUT_USER_SAMPLE(1, 1000, 4000, 1000);
    CHECK(perf_ring_next(&ring, &sample) && perf_ring_scaled_events(&ring, 1, 0, &sample) == 4000);
    struct perf_ring kinds[] = {{.running_ns = 1000}, ring, {0}};
    CHECK(perf_ring_scaled_events(kinds, 3, 1, &sample) == 2000);
    kinds[2].running_ns = 2000;
    CHECK(perf_ring_scaled_events(kinds, 3, 1, &sample) == 1000);
    kinds[2].running_ns = 9000;
    CHECK(perf_ring_scaled_events(kinds, 3, 1, &sample) == 1000);
}

static bool shows_skid_with_one_inexact_sample_in(int count) {
    start_ring(0, 0);
    for (int i = 0; i < 200; i++) {
        int exactness = i % count == 0 ? 0 : PERF_RECORD_MISC_EXACT_IP;
        PUT(PERF_RECORD_SAMPLE, (uint16_t)(PERF_RECORD_MISC_USER | exactness), 1, 1, 1, 1);
        CHECK(perf_ring_next(&ring, &sample));
    }
    return perf_ring_shows_skid(&ring);
}

static void the_records_say_whether_there_is_skid(void) {
    CHECK(shows_skid_with_one_inexact_sample_in(1) && shows_skid_with_one_inexact_sample_in(5));
    CHECK(!shows_skid_with_one_inexact_sample_in(20));
}

static void losses_and_throttling_are_counted(void) {
    start_ring(0, 0);
    PUT(PERF_RECORD_LOST, 0, 77, 5);
    PUT(PERF_RECORD_THROTTLE, 0, 1, 2, 3);
    PUT(PERF_RECORD_UNTHROTTLE, 0, 1, 2, 3);
    PUT(PERF_RECORD_LOST_SAMPLES, 0, 2);
    PUT_USER_SAMPLE(1, 800, 1, 1);
    CHECK(perf_ring_next(&ring, &sample) && sample.events == 800);
    CHECK(ring.lost == 7 && ring.throttles == 1);
}

static void kernel_frames_and_calls_are_read(void) {
    start_ring(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK, RING_WORDS - 9);
    PUT(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, KERNEL_ADDRESS, 1, 1, 1,
        /* the chain */ 5, PERF_CONTEXT_KERNEL, KERNEL_ADDRESS, KERNEL_ADDRESS + 64,
        PERF_CONTEXT_USER, 0x401000,
        /* the branches: from, to, flags */ 2, 0x5010, 0x6000, 0, 0x4010, 0x5000, 0);
    CHECK(perf_ring_next(&ring, &sample) && sample.is_in_kernel);
    CHECK(sample.kernel_depth == 2 && sample.kernel_frames[1] == KERNEL_ADDRESS + 64);
    CHECK(sample.call_count == 2 && sample.calls[0] == 0x5010 && sample.calls[1] == 0x4010);
}

static void garbage_ends_the_reading(void) {
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        start_ring(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK, check_random(&seed) % 100);
        PUT_USER_SAMPLE(1, 1, 1, 1, check_random(&seed), 1, check_random(&seed) % 9, 2);
        for (uint64_t count = check_random(&seed) % 80; count > 0; count--)
            put_word(check_random(&seed) & UINT64_C(0x0078ffff0000000f));
        int samples = 0;
        while (perf_ring_next(&ring, &sample))
            CHECK(++samples <= RING_WORDS);
        CHECK(control.data_tail == control.data_head);
    }
}

int main(void) {
    a_record_may_wrap_anywhere();
    counts_are_scaled_for_multiplexing_but_not_for_the_other_core();
    the_records_say_whether_there_is_skid();
    losses_and_throttling_are_counted();
    kernel_frames_and_calls_are_read();
    garbage_ends_the_reading();
    return 0;
}
