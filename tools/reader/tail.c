#include "tools/reader/tail.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "tools/reader/event_choice.h"
#include "tools/reader/records.h"

/* The agent's two minutes, and some time for a write that is late. */
#define LONGEST_EPOCH_NS (130 * UNITS_NS_PER_SECOND)

enum {
    FIRST_LOOK_BACK = 256 << 10,
    CHUNKS_BETWEEN_TRIMS = 1024,
    SMALL_TAIL_ENTRIES = 100000,
    ENTRIES_PER_PROCESS = 20, /* what one takes in memory, with its modules, as against a stack */
    PEAK_STEP_DIVISOR = 100,  /* a peak is copied when the last one is passed by 1% */
};

void tail_start(struct tail *tail, const struct load_options *options, uint64_t span_ns) {
    *tail = (struct tail){.options = *options, .span_ns = span_ns, .latest_process = PROFILE_NONE};
    tail->options.keep_timeline = true;
    builder_start(&tail->builder, &tail->profile, &tail->options);
}

static bool note_events(struct tail *tail, const struct chunk *chunk) {
    struct process_survey process;
    if (chunk->image == 0 || !records_survey(&tail->builder, chunk, &process)) {
        return false;
    }
    for (size_t id = 0; id < FORMAT_MAX_EVENTS; id++) {
        if (process.events[id] != NULL) {
            recording_list_event(&tail->survey.events, &tail->builder, process.events[id]);
        }
    }
    return event_choice_settle(&tail->builder, &tail->survey, 1, true);
}

void tail_survey(struct tail *tail, int descriptor, uint64_t size) {
    struct chunk_reader reader = {0};
    struct chunk chunk;
    chunk_reader_resume(&reader, descriptor, size, true);
    while (chunk_reader_next(&reader, &chunk) && !note_events(tail, &chunk)) {
    }
    chunk_reader_free(&reader);
}

bool tail_check_event(struct tail *tail, const char *path) {
    if (tail->profile.event != NULL || tail->survey.events.count == 0) {
        return true;
    }
    *ARRAY_APPEND(tail->profile.inputs) = path;
    return event_choice_settle(&tail->builder, &tail->survey, 1, false);
}

/* The time of the first THREAD record in a chunk that begins an epoch; 0 if there is none. */
static uint64_t find_epoch_start(struct builder *builder, const struct chunk *chunk) {
    struct process_survey process;
    struct cursor records = chunk->records;
    bool has_process = records_survey(builder, chunk, &process);
    while (has_process && cursor_left(&records) > 0 && !records.failed) {
        uint8_t kind = *records.next++;
        struct cursor body = cursor_take(&records, cursor_number(&records));
        if (kind == FORMAT_RECORD_THREAD) {
            cursor_field(&body);        /* serial */
            cursor_field(&body);        /* tid */
            cursor_string_field(&body); /* name */
            cursor_field(&body);        /* clock */
            cursor_field(&body);        /* period */
            return process.start_real_ns + cursor_field(&body) * UNITS_NS_PER_US;
        }
    }
    return 0;
}

/* The end of the first frame after `offset`, if every epoch of the last span begins after that;
 * else 0. As a thread's time may be stale, the later half must also need no earlier epoch. */
static uint64_t try_start(struct tail *tail, int descriptor, uint64_t offset, uint64_t size) {
    struct chunk_reader reader = {.offset = offset};
    struct chunk chunk;
    struct map begun = {0};
    uint64_t first_ns = 0;
    uint64_t last_ns = 0;
    chunk_reader_resume(&reader, descriptor, size, true);
    uint64_t start = chunk_reader_next(&reader, &chunk) ? reader.offset : 0;
    while (start > 0 && chunk_reader_next(&reader, &chunk)) {
        if (chunk.sequence == 0) {
            uint64_t time_ns = find_epoch_start(&tail->builder, &chunk);
            map_set(&begun, chunk.image, chunk.epoch, true);
            first_ns = first_ns > 0 ? first_ns : time_ns;
            last_ns = MAX(last_ns, time_ns);
        } else if (chunk.image != 0 && reader.offset - offset > (size - offset) / 2 &&
                   map_find(&begun, chunk.image, chunk.epoch) == MAP_ABSENT) {
            start = 0;
        }
    }
    chunk_reader_free(&reader);
    map_free(&begun);
    return last_ns - first_ns >= LONGEST_EPOCH_NS + tail->span_ns ? start : 0;
}

/* A sleep or a block of memory may have begun at any time, and is not mentioned again. */
static uint64_t find_start(struct tail *tail, int descriptor, uint64_t size) {
    const struct event_type *type = &tail->profile.event_type;
    bool needs_all = type->includes_sleep || (type->is_heap && type->view != EVENT_VIEW_SAMPLES);
    uint64_t start = 0;
    for (uint64_t back = FIRST_LOOK_BACK; !needs_all && start == 0 && back < size; back *= 2) {
        start = try_start(tail, descriptor, size - back, size);
    }
    return start;
}

static struct tail_epoch *find_epoch(struct tail *tail, const struct chunk *chunk) {
    uint32_t index = map_find(&tail->epoch_indexes, chunk->image, chunk->epoch);
    if (index != MAP_ABSENT) {
        return &tail->epochs.items[index];
    }
    if (chunk->sequence > 0 && chunk->image != 0) {
        return NULL;
    }
    map_set(&tail->epoch_indexes, chunk->image, chunk->epoch, tail->epochs.count);
    struct tail_epoch *epoch = ARRAY_APPEND(tail->epochs);
    *epoch = (struct tail_epoch){.image = chunk->image, .number = chunk->epoch};
    return epoch;
}

static uint64_t heap_bytes_of(const struct tail *tail, uint32_t process) {
    bool counts = process < tail->heap.processes.count &&
                  tail->profile.processes.items[process].end_real_ns == 0;
    return counts ? tail->heap.processes.items[process].bytes : 0;
}

static void note_peak(struct tail *tail) {
    if (tail->heap_bytes <= tail->peak_bytes + tail->peak_bytes / PEAK_STEP_DIVISOR) {
        return;
    }
    tail->peak_bytes = tail->heap_bytes;
    tail->peak.count = 0;
    for (uint32_t process = 0; process < tail->heap.processes.count; process++) {
        const struct heap_process *own = &tail->heap.processes.items[process];
        for (size_t index = 0; heap_bytes_of(tail, process) > 0 && index < own->blocks.count;
             index++) {
            *ARRAY_APPEND(tail->peak) = heap_block_sample(&own->blocks.items[index]);
        }
    }
}

/* The threads of a chunk come in any order, so its last record need not be its latest. */
static void note_time(struct tail *tail, const struct chunk_state *state, size_t first_moment) {
    struct profile_process *process = &tail->profile.processes.items[state->process];
    uint64_t time_ns = MAX(chunk_time_ns(state, state->time_us), process->end_real_ns);
    for (size_t index = first_moment; index < tail->profile.timeline.count; index++) {
        time_ns = MAX(time_ns, tail->profile.timeline.items[index].time_ns);
    }
    process->unfinished = !state->ended || process->goes_on;
    if (time_ns >= tail->latest_ns) {
        tail->latest_ns = time_ns;
        tail->latest_process = state->process;
    }
}

static void read_chunk(struct tail *tail, struct tail_epoch *epoch, struct chunk *chunk) {
    struct chunk_state state = {.builder = &tail->builder,
                                .presences = &tail->presences,
                                .heap = &tail->heap,
                                .locks = &tail->locks,
                                .epoch_ids = &epoch->ids,
                                .version = chunk->version,
                                .process = PROFILE_NONE,
                                .next_stack_id = chunk->first_stack,
                                .thread = PROFILE_NONE};
    if (chunk->image != 0) {
        state.process = builder_process(&tail->builder, chunk->image);
        tail->is_damaged |= chunk->sequence > epoch->next_sequence;
    }
    epoch->next_sequence = chunk->sequence + 1;
    size_t first_moment = tail->profile.timeline.count;
    tail->heap_bytes -= heap_bytes_of(tail, state.process);
    tail->is_damaged |= !records_read(&state, &chunk->records);
    tail->heap_bytes += heap_bytes_of(tail, state.process);
    if (state.process != PROFILE_NONE) {
        note_time(tail, &state, first_moment);
    }
    epoch->seen_ns = tail->latest_ns;
    if (tail->profile.event_type.view == EVENT_VIEW_PEAK) {
        note_peak(tail);
    }
}

static void forget_old_epochs(struct tail *tail) {
    for (size_t index = tail->epochs.count; index-- > 0;) {
        struct tail_epoch *epoch = &tail->epochs.items[index];
        if (tail->latest_ns - epoch->seen_ns > 2 * LONGEST_EPOCH_NS) {
            const struct tail_epoch *last = &tail->epochs.items[--tail->epochs.count];
            map_set(&tail->epoch_indexes, last->image, last->number, index);
            map_remove(&tail->epoch_indexes, epoch->image, epoch->number);
            map_free(&epoch->ids);
            *epoch = *last;
        }
    }
}

static void forget_old_moments(struct tail *tail) {
    struct profile_moment *moments = tail->profile.timeline.items;
    size_t kept = 0;
    for (size_t index = 0; index < tail->profile.timeline.count; index++) {
        moments[kept] = moments[index];
        kept += moments[index].time_ns + tail->span_ns >= tail->latest_ns;
    }
    tail->profile.timeline.count = kept;
}

void tail_read(struct tail *tail, struct chunk_reader *place, int descriptor, uint64_t size) {
    bool skips_start = false;
    if (place->offset == 0) {
        place->offset = find_start(tail, descriptor, size);
        skips_start = place->offset > 0;
    }
    struct chunk chunk;
    chunk_reader_resume(place, descriptor, size, true);
    while (chunk_reader_next(place, &chunk)) {
        note_events(tail, &chunk);
        struct tail_epoch *epoch = find_epoch(tail, &chunk);
        tail->is_damaged |= epoch == NULL && !skips_start;
        if (epoch != NULL && tail->profile.event != NULL) {
            read_chunk(tail, epoch, &chunk);
        }
        if (++tail->chunks_read % CHUNKS_BETWEEN_TRIMS == 0) {
            forget_old_moments(tail);
            forget_old_epochs(tail);
        }
    }
    chunk_reader_free(place);
    tail->is_damaged |= place->damaged_bytes > 0 || place->error != 0;
}

bool tail_trim(struct tail *tail) {
    const struct profile *profile = &tail->profile;
    forget_old_moments(tail);
    size_t size = profile->stacks.count + profile->samples.count + profile->blocks.count +
                  profile->threads.count + profile->throttlings.count +
                  profile->strings.entries.count + profile->processes.count * ENTRIES_PER_PROCESS;
    /* Twice the size, so that beginning anew costs no more than the reading since the last time. */
    tail->first_size = tail->first_size > 0 ? tail->first_size : size;
    return size < MAX((size_t)SMALL_TAIL_ENTRIES, 2 * tail->first_size);
}

uint64_t tail_now_ns(const struct tail *tail) {
    if (tail->latest_process == PROFILE_NONE) {
        return 0;
    }
    const struct profile_process *process = &tail->profile.processes.items[tail->latest_process];
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t now_ns = (uint64_t)now.tv_sec * UNITS_NS_PER_SECOND + (uint64_t)now.tv_nsec;
    return MAX(tail->latest_ns, process->start_real_ns + now_ns - process->start_monotonic_ns);
}

void tail_free(struct tail *tail) {
    for (size_t index = 0; index < tail->epochs.count; index++) {
        map_free(&tail->epochs.items[index].ids);
    }
    free(tail->epochs.items);
    map_free(&tail->epoch_indexes);
    free(tail->survey.events.items);
    free(tail->peak.items);
    heap_free(&tail->heap);
    locks_free(&tail->locks);
    presences_free(&tail->presences);
    builder_free(&tail->builder);
    profile_free(&tail->profile);
}
