/* Chunks and epochs open lazily: each put first makes sure that what its record refers to (the
 * process, the thread, modules, labels) has been written where a reader will look for it. */
#include "writer/writer.h"

#include <stdatomic.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "writer/records.h"
#include "writer/stack_table.h"

enum {
    /* What is left above this holds the largest record: a module with its image. */
    FULL_CHUNK_SIZE = CHUNK_CAPACITY - (48 << 10),
    LABEL_SET_SLOTS = 256,
};

struct label_set {
    uint64_t hash;
    uint32_t id;
    uint32_t epoch;
};

/* The previous sample's path through the tree, outermost first. Most of it is the next one's. */
struct path_step {
    uint64_t frame;
    uint32_t stack;
};

struct writer {
    const struct writer_source *source;
    struct stack_table stacks;

    bool epoch_is_open;
    uint32_t process_revision; /* as last written */
    uint32_t epoch;
    uint32_t sequence;
    uint32_t label_set_count;
    size_t note_count;
    bool runtime_is_written;
    uint8_t module_is_written[FORMAT_MAX_MODULES / 8];
    struct label_set label_sets[LABEL_SET_SLOTS];

    struct writer_thread thread;
    bool thread_is_written; /* in this chunk */
    uint64_t time_us;
    uint32_t label_set;

    enum format_stop path_root;
    size_t path_depth;
    struct path_step path[WRITER_MAX_DEPTH];

    struct chunk chunk;
    uint8_t script_code_is_written[WRITER_MAX_SCRIPT_CODES / 8];
};

size_t writer_memory_size(uint32_t max_stacks) {
    return sizeof(struct writer) + stack_table_memory_size(max_stacks);
}

struct writer *writer_create(void *memory, uint32_t max_stacks,
                             const struct writer_source *source) {
    struct writer *writer = memory;
    writer->source = source;
    stack_table_init(&writer->stacks, writer + 1, max_stacks);
    return writer;
}

void writer_flush(struct writer *writer) {
    if (writer->chunk.size == 0)
        return;
    writer->source->emit(writer->chunk.frame, chunk_compress(&writer->chunk));
    writer->chunk.size = 0;
    writer->sequence++;
    writer->thread_is_written = false;
}

void writer_end_epoch(struct writer *writer) {
    writer_flush(writer);
    if (!writer->epoch_is_open)
        return;
    writer->epoch_is_open = false;
    writer->sequence = 0;
    writer->label_set_count = 0;
    writer->note_count = 0;
    writer->path_depth = 0;
    memset(writer->module_is_written, 0, sizeof writer->module_is_written);
    if (writer->runtime_is_written)
        memset(writer->script_code_is_written, 0, sizeof writer->script_code_is_written);
    writer->runtime_is_written = false;
    stack_table_clear(&writer->stacks);
}

/* The oldest version that holds it, so that older readers open all that they can read rightly. */
static uint8_t version_for(const struct writer_process *process) {
    if ((process->events[0].flags & FORMAT_PROCESS_TELLS_READY) || process->events[0].has_details)
        return 2;
    return process->event_count > 1 || process->events[0].unit == FORMAT_UNIT_BYTES ? 2 : 1;
}

static struct writer_runtime *runtime_of(const struct writer *writer) {
    return writer->source->runtime != NULL ? writer->source->runtime() : NULL;
}

static void put_chunk_header(struct writer *writer) {
    struct chunk *chunk = &writer->chunk;
    chunk_put_bytes(chunk, FORMAT_MAGIC, FORMAT_MAGIC_SIZE);
    chunk_put_byte(chunk, runtime_of(writer) != NULL ? FORMAT_VERSION
                                                     : version_for(writer->source->process));
    for (int shift = 0; shift < 64; shift += 8)
        chunk_put_byte(chunk, (uint8_t)(writer->source->process->image >> shift));
    chunk_put_number(chunk, writer->epoch);
    chunk_put_number(chunk, writer->sequence);
    chunk_put_number(chunk, writer->stacks.next_id);
}

static void state_process(struct writer *writer) {
    const struct writer_process *process = writer->source->process;
    writer->process_revision = process->revision;
    records_put_process(&writer->chunk, process);
    for (uint32_t id = 1; id < process->event_count; id++)
        records_put_event(&writer->chunk, id, &process->events[id]);
}

/* Leaves a chunk open that has room for any one record. */
static void make_room(struct writer *writer) {
    if (writer->chunk.size >= FULL_CHUNK_SIZE)
        writer_flush(writer);
    if (!writer->epoch_is_open) {
        writer->epoch_is_open = true;
        writer->epoch = writer->source->next_epoch();
        put_chunk_header(writer);
        state_process(writer);
    } else if (writer->chunk.size == 0) {
        put_chunk_header(writer);
    }
}

static void put_new_notes(struct writer *writer) {
    if (writer->epoch_is_open && writer->process_revision != writer->source->process->revision) {
        writer_flush(writer);
        make_room(writer);
        state_process(writer);
    }
    enum format_severity severity;
    for (const char *text; (text = writer->source->note(writer->note_count, &severity)) != NULL;) {
        make_room(writer);
        records_put_note(&writer->chunk, severity, text);
        writer->note_count++;
    }
}

void writer_put_process(struct writer *writer) {
    make_room(writer);
    put_new_notes(writer);
}

void writer_put_thread(struct writer *writer, const struct writer_thread *thread) {
    writer->thread = *thread;
    writer->thread_is_written = false;
    put_new_notes(writer);
}

static void make_room_under_thread(struct writer *writer, uint64_t time_us) {
    make_room(writer);
    if (writer->thread_is_written)
        return;
    records_put_thread(&writer->chunk, &writer->thread, time_us);
    writer->thread_is_written = true;
    writer->time_us = time_us;
    writer->label_set = 0;
}

void writer_put_counters(struct writer *writer, const struct writer_counters *counters) {
    const uint64_t numbers[] = {counters->cpu_ns, counters->handler_ns, counters->lost_samples,
                                counters->throttles};
    make_room_under_thread(writer, writer->time_us);
    records_put_numbers(&writer->chunk, FORMAT_RECORD_COUNTERS, numbers, 4);
}

void writer_put_numbers(struct writer *writer, enum format_record kind, const uint64_t *numbers,
                        size_t count) {
    make_room(writer);
    records_put_numbers(&writer->chunk, kind, numbers, count);
}

void writer_put_end(struct writer *writer, enum format_end reason, uint64_t time_us) {
    put_new_notes(writer);
    make_room(writer);
    records_put_numbers(&writer->chunk, FORMAT_RECORD_END, (const uint64_t[]){reason, time_us}, 2);
}

/* Returns whether it was set before. */
static bool set_bit(uint8_t *bits, uint32_t index) {
    uint8_t bit = (uint8_t)(1U << (index % 8));
    bool was_set = (bits[index / 8] & bit) != 0;
    bits[index / 8] |= bit;
    return was_set;
}

void writer_put_module(struct writer *writer, uint32_t id) {
    const struct writer_module *module = writer->source->module(id);
    make_room(writer);
    set_bit(writer->module_is_written, id);
    records_put_module(&writer->chunk, id, module);
    const struct writer_exports *exports = module->exports;
    for (size_t offset = 0; exports != NULL && offset < exports->size;) {
        make_room(writer);
        offset = records_put_exports(&writer->chunk, id, exports, offset);
    }
}

static void put_module_once(struct writer *writer, uint32_t id) {
    if (id >= FORMAT_FIRST_MODULE && !set_bit(writer->module_is_written, id))
        writer_put_module(writer, id);
}

static void put_code_of_frame_once(struct writer *writer, uint64_t frame) {
    if (writer_frame_module(frame) != FORMAT_MODULE_SCRIPT) {
        put_module_once(writer, writer_frame_module(frame));
        return;
    }
    uint32_t id = writer_script_frame_code(frame);
    if (id < FORMAT_FIRST_SCRIPT_CODE || set_bit(writer->script_code_is_written, id))
        return;
    make_room(writer);
    records_put_script_code(&writer->chunk, id, writer->source->script_code(id));
}

static void put_runtime_news(struct writer *writer) {
    struct writer_runtime *runtime = runtime_of(writer);
    if (runtime == NULL || (writer->runtime_is_written && runtime->torn_samples == 0))
        return;
    put_module_once(writer, runtime->module);
    make_room(writer);
    writer->chunk.bytes[FORMAT_MAGIC_SIZE] = FORMAT_VERSION; /* its header may say 1 */
    records_put_runtime(&writer->chunk, runtime, atomic_exchange(&runtime->torn_samples, 0));
    writer->runtime_is_written = true;
}

/* Sets that fall out of the small cache are defined again, so any number of them costs no memory.
 */
static uint32_t intern_labels(struct writer *writer, const struct writer_sample *sample) {
    if (sample->labels == NULL || sample->labels_size == 0)
        return 0;
    make_room(writer);
    uint64_t hash = XXH64(sample->labels, sample->labels_size, 0);
    struct label_set *set = &writer->label_sets[hash % LABEL_SET_SLOTS];
    if (set->id == 0 || set->hash != hash || set->epoch != writer->epoch) {
        *set = (struct label_set){hash, ++writer->label_set_count, writer->epoch};
        records_put_label_set(&writer->chunk, set->id, sample->labels, sample->labels_size);
    }
    return set->id;
}

/* Follows the sample down the tree as far as it is known. Returns how many frames are new, and
 * leaves the path at the last known one. */
static size_t follow_known_frames(struct writer *writer, const struct writer_sample *sample) {
    size_t shared_limit = writer->path_root == sample->stop ? writer->path_depth : 0;
    size_t known = 0;
    size_t rest = sample->depth;
    while (rest > 0 && known < shared_limit &&
           writer->path[known].frame == sample->frames[rest - 1]) {
        known++;
        rest--;
    }
    uint32_t stack = known > 0 ? writer->path[known - 1].stack : sample->stop;
    for (; rest > 0; rest--) {
        stack = stack_table_find(&writer->stacks, stack, sample->frames[rest - 1]);
        if (stack == 0)
            break;
        writer->path[known++] = (struct path_step){sample->frames[rest - 1], stack};
    }
    writer->path_root = sample->stop;
    writer->path_depth = known;
    return rest;
}

static uint32_t path_end(const struct writer *writer) {
    return writer->path_depth > 0 ? writer->path[writer->path_depth - 1].stack : writer->path_root;
}

static void put_new_frame(struct writer *writer, uint64_t frame) {
    records_put_frame(&writer->chunk, frame);
    uint32_t stack = stack_table_add(&writer->stacks, path_end(writer), frame);
    writer->path[writer->path_depth++] = (struct path_step){frame, stack};
}

/* Writes what the sample refers to: its labels, and the code of its innermost frames. */
static void prepare_for(struct writer *writer, const struct writer_sample *sample,
                        size_t frame_count) {
    put_runtime_news(writer);
    for (size_t i = 0; i < frame_count; i++)
        put_code_of_frame_once(writer, sample->frames[i]);
    put_module_once(writer, sample->detail_module);
    uint32_t label_set = intern_labels(writer, sample);
    make_room_under_thread(writer, sample->time_us);
    if (label_set != writer->label_set)
        records_put_numbers(&writer->chunk, FORMAT_RECORD_LABELS, (const uint64_t[]){label_set}, 1);
    writer->label_set = label_set;
}

void writer_put_presence(struct writer *writer, const struct writer_presence *presence) {
    prepare_for(writer, &presence->place, presence->place.depth);
    records_put_presence(&writer->chunk, presence);
}

void writer_put_stuck(struct writer *writer, const struct writer_sample *wait) {
    prepare_for(writer, wait, wait->depth);
    records_put_stuck(&writer->chunk, wait);
}

void writer_put_sample(struct writer *writer, const struct writer_sample *sample) {
    if (writer->stacks.next_id + sample->depth >= writer->stacks.capacity)
        writer_end_epoch(writer);
    size_t new_count = follow_known_frames(writer, sample);
    prepare_for(writer, sample, new_count);

    struct chunk *chunk = &writer->chunk;
    bool has_weight = sample->weight != writer->thread.period;
    uint64_t time_step = sample->time_us > writer->time_us ? sample->time_us - writer->time_us : 0;
    writer->time_us += time_step;
    chunk_put_byte(chunk, FORMAT_RECORD_SAMPLE | sample->state |
                              (new_count > 0 ? FORMAT_SAMPLE_HAS_FRAMES : 0) |
                              (has_weight ? FORMAT_SAMPLE_HAS_WEIGHT : 0) |
                              (sample->detail_count > 0 ? FORMAT_SAMPLE_HAS_DETAILS : 0));
    chunk_put_number(chunk, time_step);
    chunk_put_number(chunk, path_end(writer));
    if (new_count > 0)
        chunk_put_number(chunk, new_count);
    while (new_count > 0)
        put_new_frame(writer, sample->frames[--new_count]);
    if (has_weight)
        chunk_put_number(chunk, sample->weight);
    if (sample->detail_count > 0)
        chunk_put_number(chunk, sample->detail_count);
    for (size_t i = 0; i < sample->detail_count; i++)
        chunk_put_number(chunk, sample->details[i]);
}
