#include "agent/sources/perf_ring.h"

enum { WORD = sizeof(uint64_t), BRANCH_WORDS = 3 };

/* Records and their fields are aligned to words, so a word never wraps. */
struct record {
    const struct perf_ring *ring;
    uint64_t position;
    uint64_t end;
};

static uint64_t words_left(const struct record *record) {
    return (record->end - record->position) / WORD;
}

/* 0 past the end of the record. */
static uint64_t read_word(struct record *record) {
    if (words_left(record) == 0)
        return 0;
    const char *word = record->ring->data + (record->position & (record->ring->data_size - 1));
    record->position += WORD;
    return *(const uint64_t *)word;
}

static uint64_t read_step(struct record *record, uint64_t *total) {
    uint64_t now = read_word(record);
    uint64_t step = now > *total ? now - *total : 0;
    *total += step;
    return step;
}

static void read_kernel_frames(struct record *record, struct perf_sample *sample) {
    bool is_kernel_part = false;
    for (uint64_t count = read_word(record); count > 0 && words_left(record) > 0; count--) {
        uint64_t address = read_word(record);
        if (address >= (uint64_t)PERF_CONTEXT_MAX)
            is_kernel_part = address == (uint64_t)PERF_CONTEXT_KERNEL;
        else if (is_kernel_part && sample->kernel_depth < PERF_RING_MAX_KERNEL_FRAMES)
            sample->kernel_frames[sample->kernel_depth++] = address;
    }
}

static void read_calls(struct record *record, struct perf_sample *sample) {
    uint64_t count = read_word(record);
    for (; count > 0 && words_left(record) >= BRANCH_WORDS; count--) {
        uint64_t from = read_word(record);
        record->position += (BRANCH_WORDS - 1) * WORD;
        if (sample->call_count < PERF_RING_MAX_BRANCHES)
            sample->calls[sample->call_count++] = from;
    }
}

static void read_sample(struct perf_ring *ring, struct record *record, unsigned misc,
                        struct perf_sample *sample) {
    sample->is_in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    ring->samples++;
    ring->exact_samples += (misc & PERF_RECORD_MISC_EXACT_IP) != 0;
    sample->address = read_word(record);
    sample->events = read_step(record, &ring->count);
    sample->enabled_ns = read_step(record, &ring->enabled_ns);
    sample->running_ns = read_step(record, &ring->running_ns);
    sample->kernel_depth = 0;
    sample->call_count = 0;
    if ((ring->sample_type & PERF_SAMPLE_CALLCHAIN) != 0)
        read_kernel_frames(record, sample);
    if ((ring->sample_type & PERF_SAMPLE_BRANCH_STACK) != 0)
        read_calls(record, sample);
}

bool perf_ring_next(struct perf_ring *ring, struct perf_sample *sample) {
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->control->data_tail;
    bool has_sample = false;
    if (head - tail > ring->data_size || tail % WORD != 0)
        tail = head;
    while (!has_sample && tail != head) {
        struct record record = {ring, tail, head};
        union {
            uint64_t word;
            struct perf_event_header fields;
        } header = {read_word(&record)};
        uint64_t size = header.fields.size;
        if (size < WORD || size % WORD != 0 || size > head - tail) {
            tail = head;
            break;
        }
        record.end = tail += size;
        has_sample = header.fields.type == PERF_RECORD_SAMPLE;
        if (has_sample) {
            read_sample(ring, &record, header.fields.misc, sample);
        } else if (header.fields.type == PERF_RECORD_LOST) {
            read_word(&record); /* the event's id */
            ring->lost += read_word(&record);
        } else if (header.fields.type == PERF_RECORD_LOST_SAMPLES) {
            ring->lost += read_word(&record);
        } else if (header.fields.type == PERF_RECORD_THROTTLE) {
            ring->throttles++;
        }
    }
    __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
    return has_sample;
}

bool perf_ring_shows_skid(const struct perf_ring *ring) {
    const uint64_t by_chance = 3;
    return ring->samples - ring->exact_samples > ring->samples / 10 + by_chance;
}

/* An event is also without a counter while the thread is on another kind of core. How long that was
 * is known only as of the other rings' last samples, so there the whole life of the thread is used,
 * in which that lag soon weighs nothing. */
uint64_t perf_ring_scaled_events(const struct perf_ring *rings, size_t count, size_t index,
                                 const struct perf_sample *sample) {
    uint64_t enabled_ns = sample->enabled_ns;
    uint64_t running_ns = sample->running_ns;
    if (count > 1) {
        enabled_ns = rings[index].enabled_ns;
        running_ns = 0;
        for (size_t i = 0; i < count; i++)
            running_ns += rings[i].running_ns;
    }
    if (running_ns == 0 || enabled_ns <= running_ns)
        return sample->events;
    return (uint64_t)((double)sample->events * (double)enabled_ns / (double)running_ns);
}
