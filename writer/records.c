#include "writer/records.h"

#include <string.h>

static void put_text(struct chunk *chunk, const char *text) {
    size_t size = text != NULL ? strlen(text) : 0;
    chunk_put_string(chunk, text, size < WRITER_MAX_STRING_SIZE ? size : WRITER_MAX_STRING_SIZE);
}

static void put_event_fields(struct chunk *chunk, const struct writer_event *event) {
    put_text(chunk, event->name);
    chunk_put_number(chunk, event->unit);
    chunk_put_number(chunk, event->requested_hz);
    chunk_put_number(chunk, event->clock);
    chunk_put_number(chunk, event->unwind);
    chunk_put_number(chunk, event->flags);
    chunk_put_number(chunk, event->precise_ip);
}

void records_put_event(struct chunk *chunk, uint32_t id, const struct writer_event *event) {
    size_t body = chunk_begin_record(chunk, FORMAT_RECORD_EVENT);
    chunk_put_number(chunk, id);
    put_event_fields(chunk, event);
    chunk_end_record(chunk, body);
}

static void put_labels(struct chunk *chunk, const char *labels, size_t size) {
    size_t string_count = 0;
    for (size_t i = 0; i < size; i++)
        string_count += labels[i] == '\0';
    chunk_put_number(chunk, string_count / 2);
    for (size_t offset = 0; offset < size; offset += strlen(labels + offset) + 1)
        put_text(chunk, labels + offset);
}

void records_put_process(struct chunk *chunk, const struct writer_process *process) {
    size_t body = chunk_begin_record(chunk, FORMAT_RECORD_PROCESS);
    chunk_put_number(chunk, process->pid);
    chunk_put_number(chunk, process->parent_pid);
    put_text(chunk, process->name);
    chunk_put_number(chunk, process->machine);
    chunk_put_number(chunk, process->real_time_ns);
    chunk_put_number(chunk, process->monotonic_ns);
    put_event_fields(chunk, &process->events[0]);
    put_text(chunk, XAGENT_VERSION);
    put_text(chunk, process->host_name);
    put_text(chunk, process->boot_id);
    put_text(chunk, process->working_directory);
    chunk_put_number(chunk, process->run);
    chunk_put_string(chunk, process->arguments, process->arguments_size);
    put_labels(chunk, process->labels, process->labels_size);
    chunk_end_record(chunk, body);
}

void records_put_module(struct chunk *chunk, uint32_t id, const struct writer_module *module) {
    size_t body = chunk_begin_record(chunk, FORMAT_RECORD_MODULE);
    chunk_put_number(chunk, id);
    chunk_put_number(chunk, module->flags);
    chunk_put_number(chunk, module->bias);
    chunk_put_number(chunk, module->start);
    chunk_put_number(chunk, module->end);
    put_text(chunk, module->path);
    chunk_put_string(chunk, module->build_id, module->build_id_size);
    chunk_put_number(chunk, module->file_size);
    chunk_put_number(chunk, module->modified_ns);
    chunk_put_string(chunk, module->image,
                     module->image_size <= WRITER_MAX_IMAGE_SIZE ? module->image_size : 0);
    chunk_end_record(chunk, body);
}

size_t records_put_exports(struct chunk *chunk, uint32_t id, const struct writer_exports *exports,
                           size_t offset) {
    size_t left = exports->size - offset;
    size_t size = left < WRITER_MAX_IMAGE_SIZE ? left : WRITER_MAX_IMAGE_SIZE;
    size_t body = chunk_begin_record(chunk, FORMAT_RECORD_EXPORTS);
    chunk_put_number(chunk, id);
    chunk_put_number(chunk, exports->size);
    chunk_put_number(chunk, exports->symbols_size);
    chunk_put_number(chunk, offset);
    chunk_put_string(chunk, exports->bytes + offset, size);
    chunk_end_record(chunk, body);
    return offset + size;
}

void records_put_script_code(struct chunk *chunk, uint32_t id,
                             const struct writer_script_code *code) {
    size_t body = chunk_begin_record(chunk, FORMAT_RECORD_SCRIPT_CODE);
    chunk_put_number(chunk, id);
    chunk_put_number(chunk, code->language);
    put_text(chunk, code->name);
    put_text(chunk, code->file);
    chunk_put_number(chunk, code->first_line);
    chunk_put_number(chunk, code->line_table_kind);
    chunk_put_string(chunk, code->line_table, code->line_table_size);
    chunk_end_record(chunk, body);
}

void records_put_runtime(struct chunk *chunk, const struct writer_runtime *runtime,
                         uint64_t torn_samples) {
    size_t body = chunk_begin_record(chunk, FORMAT_RECORD_RUNTIME);
    chunk_put_number(chunk, runtime->language);
    put_text(chunk, runtime->version);
    chunk_put_number(chunk, runtime->module);
    chunk_put_number(chunk, runtime->status);
    chunk_put_number(chunk, torn_samples);
    chunk_end_record(chunk, body);
}

void records_put_thread(struct chunk *chunk, const struct writer_thread *thread, uint64_t time_us) {
    size_t body = chunk_begin_record(chunk, FORMAT_RECORD_THREAD);
    chunk_put_number(chunk, thread->serial);
    chunk_put_number(chunk, thread->tid);
    put_text(chunk, thread->name);
    chunk_put_number(chunk, thread->clock);
    chunk_put_number(chunk, thread->period);
    chunk_put_number(chunk, time_us);
    if (thread->event != 0)
        chunk_put_number(chunk, thread->event);
    chunk_end_record(chunk, body);
}

void records_put_note(struct chunk *chunk, enum format_severity severity, const char *text) {
    size_t body = chunk_begin_record(chunk, FORMAT_RECORD_NOTE);
    chunk_put_number(chunk, severity);
    put_text(chunk, text);
    chunk_end_record(chunk, body);
}

void records_put_label_set(struct chunk *chunk, uint32_t id, const char *labels, size_t size) {
    size_t body = chunk_begin_record(chunk, FORMAT_RECORD_LABEL_SET);
    chunk_put_number(chunk, id);
    put_labels(chunk, labels, size);
    chunk_end_record(chunk, body);
}

void records_put_numbers(struct chunk *chunk, enum format_record kind, const uint64_t *numbers,
                         size_t count) {
    size_t body = chunk_begin_record(chunk, kind);
    for (size_t i = 0; i < count; i++)
        chunk_put_number(chunk, numbers[i]);
    chunk_end_record(chunk, body);
}

void records_put_frame(struct chunk *chunk, uint64_t frame) {
    uint32_t module = writer_frame_module(frame);
    uint64_t address = frame & WRITER_FRAME_ADDRESS_MASK;
    if (module == FORMAT_MODULE_KERNEL)
        address |= ~WRITER_FRAME_ADDRESS_MASK;
    chunk_put_number(chunk, module * 2 + ((frame & WRITER_FRAME_EXACT) != 0));
    chunk_put_number(chunk, address);
}

static void put_whole_stack(struct chunk *chunk, const struct writer_sample *place) {
    chunk_put_number(chunk, place->stop);
    chunk_put_number(chunk, place->depth);
    for (size_t i = place->depth; i > 0; i--)
        records_put_frame(chunk, place->frames[i - 1]);
}

void records_put_presence(struct chunk *chunk, const struct writer_presence *presence) {
    size_t body = chunk_begin_record(chunk, FORMAT_RECORD_PRESENCE);
    chunk_put_number(chunk, presence->state);
    chunk_put_number(chunk, presence->time_us);
    chunk_put_number(chunk, presence->since_us);
    chunk_put_number(chunk, presence->limit_us);
    put_whole_stack(chunk, &presence->place);
    chunk_end_record(chunk, body);
}

void records_put_stuck(struct chunk *chunk, const struct writer_sample *wait) {
    size_t body = chunk_begin_record(chunk, FORMAT_RECORD_STUCK);
    chunk_put_number(chunk, wait->time_us);
    for (size_t i = 0; i < FORMAT_STUCK_NUMBERS; i++)
        chunk_put_number(chunk, wait->details[i]);
    put_whole_stack(chunk, wait);
    chunk_end_record(chunk, body);
}
