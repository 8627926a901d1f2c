#include "tools/reader/records.h"

#include <string.h>

#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/reader/command_line.h"
#include "tools/reader/heap.h"
#include "tools/reader/module_exports.h"
#include "tools/reader/presences.h"
#include "tools/reader/samples.h"
#include "tools/reader/scripts.h"
#include "tools/reader/stuck.h"
#include "tools/reader/waits.h"

enum { LAST_PACKED_RECORD = 0x5f, VERSION_WITH_EVENTS = 2 };

struct event_record {
    uint8_t id;
    const char *name;
    const struct unit_type *unit;
    uint64_t requested_hz;
    uint64_t clock;
    uint64_t unwind;
    uint64_t flags;
    uint64_t precise_ip;
};

static const char *text_field(struct builder *builder, struct cursor *body) {
    struct cursor string = cursor_string_field(body);
    return builder_text(builder, string.next, cursor_left(&string));
}

static const char *raw_field(struct builder *builder, struct cursor *body, size_t *size) {
    struct cursor string = cursor_string_field(body);
    *size = cursor_left(&string);
    return intern_bytes(&builder->profile->strings, string.next, *size);
}

static const char *path_field(struct builder *builder, struct cursor *body) {
    struct cursor string = cursor_string_field(body);
    size_t size = strnlen((const char *)string.next, cursor_left(&string));
    return intern_bytes(&builder->profile->strings, string.next, size);
}

/* The fields that PROCESS and EVENT records share. */
static struct event_record parse_event(struct builder *builder, struct cursor *body) {
    struct event_record event = {.name = text_field(builder, body)};
    const struct unit_type *unit = unit_type_of_format(cursor_field(body));
    event.unit = unit != NULL ? unit : &unit_events;
    event.requested_hz = cursor_field(body);
    event.clock = cursor_field(body);
    event.unwind = cursor_field(body);
    event.flags = cursor_field(body);
    event.precise_ip = cursor_field(body);
    return event;
}

/* Sets only the fields of `process` that the record holds. */
static bool parse_process(struct builder *builder, struct cursor *body,
                          struct profile_process *process, struct event_record *event) {
    process->pid = cursor_field(body);
    process->parent_pid = cursor_field(body);
    const char *name = text_field(builder, body);
    process->name = *name != '\0' ? name : process->name;
    process->machine = cursor_field(body);
    process->start_real_ns = cursor_field(body);
    process->start_monotonic_ns = cursor_field(body);
    *event = parse_event(builder, body);
    process->first_event = event->name;
    process->agent_version = text_field(builder, body);
    process->host = text_field(builder, body);
    process->boot_id = text_field(builder, body);
    process->directory = path_field(builder, body);
    process->run = cursor_field(body);
    return !body->failed;
}

static bool parse_further_event(struct builder *builder, struct cursor *body,
                                struct event_record *event) {
    uint64_t id = cursor_field(body);
    *event = parse_event(builder, body);
    event->id = (uint8_t)id;
    return !body->failed && id > 0 && id < FORMAT_MAX_EVENTS;
}

/* Steps over the next record if it is of this kind. */
static bool take_record(struct cursor *records, enum format_record kind, struct cursor *body) {
    if (cursor_left(records) == 0 || *records->next != kind) {
        return false;
    }
    records->next++;
    *body = cursor_take(records, cursor_number(records));
    return true;
}

bool records_survey(struct builder *builder, const struct chunk *chunk,
                    struct process_survey *survey) {
    struct cursor records = chunk->records;
    struct cursor body;
    struct profile_process process = {0};
    struct event_record event;
    if (!take_record(&records, FORMAT_RECORD_PROCESS, &body) ||
        !parse_process(builder, &body, &process, &event)) {
        return false;
    }
    *survey = (struct process_survey){process.start_real_ns, {event.name}};
    while (chunk->version >= VERSION_WITH_EVENTS &&
           take_record(&records, FORMAT_RECORD_EVENT, &body) &&
           parse_further_event(builder, &body, &event)) {
        survey->events[event.id] = event.name;
    }
    return true;
}

/* A process carries the settings of the event that the profile shows. */
static void add_event(struct chunk_state *state, const struct event_record *event) {
    struct profile *profile = state->builder->profile;
    struct profile_process *process = &profile->processes.items[state->process];
    uint16_t bit = 1U << event->id;
    map_set(&state->builder->event_ids, state->process, event->id,
            builder_event(state->builder, event->name, event->unit));
    process->shown_events &= ~bit;
    if (event->name == profile->recorded_event || state->builder->options->all_events) {
        process->shown_events |= bit;
        process->requested_hz = event->requested_hz;
        process->clock = event->clock;
        process->unwind = event->unwind;
        process->flags = event->flags;
        process->precise_ip = event->precise_ip;
        profile_set_unit(profile, event->unit);
    }
    process->left_out = process->shown_events == 0 && process->first_event != NULL;
}

/* Reads a count and that many pairs, and gives the set that they make with those of `base`. */
static uint32_t labels_field(struct builder *builder, struct cursor *body, uint32_t base) {
    struct profile_label labels[2 * FORMAT_MAX_LABELS];
    const struct profile_label_set *inherited = &builder->profile->label_sets.items[base];
    size_t count = 0;
    for (; count < inherited->count; count++) {
        labels[count] = inherited->labels[count];
    }
    uint64_t added = cursor_field(body);
    if (added > FORMAT_MAX_LABELS) {
        cursor_fail(body);
    }
    for (; added > 0 && !body->failed; added--, count++) {
        labels[count].key = text_field(builder, body);
        labels[count].value = text_field(builder, body);
    }
    return body->failed ? base : builder_label_set(builder, labels, count);
}

static bool read_process(struct chunk_state *state, struct cursor *body) {
    struct profile_process *process = &state->builder->profile->processes.items[state->process];
    struct profile_process restated = *process;
    struct event_record event;
    if (!parse_process(state->builder, body, &restated, &event)) {
        return false;
    }
    struct cursor arguments = cursor_string_field(body);
    restated.command =
        command_line_text(state->builder, (const char *)arguments.next, cursor_left(&arguments));
    restated.labels = labels_field(state->builder, body, PROFILE_NO_LABELS);
    if (body->failed) {
        return false;
    }
    *process = restated;
    process->end_real_ns = 0;
    process->ended_in_exec = false;
    process->goes_on = false;
    add_event(state, &event);
    return true;
}

static bool read_event(struct chunk_state *state, struct cursor *body) {
    struct event_record event;
    if (!parse_further_event(state->builder, body, &event)) {
        return false;
    }
    add_event(state, &event);
    return true;
}

static bool read_module(struct chunk_state *state, struct cursor *body) {
    struct builder *builder = state->builder;
    struct profile_module module = {.kind = PROFILE_MODULE_FILE, .process = state->process};
    uint64_t id = cursor_field(body);
    module.flags = cursor_field(body);
    module.bias = cursor_field(body);
    module.start = cursor_field(body);
    module.end = cursor_field(body);
    module.path = path_field(builder, body);
    module.build_id = (const uint8_t *)raw_field(builder, body, &module.build_id_size);
    module.file_size = cursor_field(body);
    module.modified_ns = cursor_field(body);
    module.image = (const uint8_t *)raw_field(builder, body, &module.image_size);
    if (body->failed || id < FORMAT_FIRST_MODULE || id >= FORMAT_MAX_MODULES) {
        return false;
    }
    const char *name = text_base_name(module.path);
    if (*name == '\0') {
        name = module.flags & FORMAT_MODULE_IS_VDSO ? "[vdso]" : "[unknown]";
    }
    module.name = builder_text(builder, name, strlen(name));
    map_set(&builder->module_ids, state->process, id, builder_module(builder, &module));
    scripts_find_interpreter(state);
    return true;
}

static bool has_one_recorded_event(const struct profile *profile) {
    size_t count = 0;
    for (size_t index = 0; index < profile->events.count && count <= 1; index++) {
        count += event_type_find(profile->events.items[index]).recorded_as == NULL;
    }
    return count <= 1;
}

/* Without its record, an event is known only where there can be no other. */
static enum sample_owner find_owner(const struct chunk_state *state, uint64_t event) {
    const struct profile *profile = state->builder->profile;
    const struct profile_process *process = &profile->processes.items[state->process];
    if (state->event != MAP_ABSENT) {
        return process->shown_events >> event & 1 ? OWNER_THIS_EVENT : OWNER_OTHER_EVENT;
    }
    bool is_only = state->version < VERSION_WITH_EVENTS && has_one_recorded_event(profile);
    return is_only || state->builder->options->all_events ? OWNER_THIS_EVENT : OWNER_UNKNOWN;
}

static uint32_t process_labels(const struct chunk_state *state) {
    return state->builder->profile->processes.items[state->process].labels;
}

static bool read_thread(struct chunk_state *state, struct cursor *body) {
    struct builder *builder = state->builder;
    uint64_t serial = cursor_field(body);
    uint64_t tid = cursor_field(body);
    const char *name = text_field(builder, body);
    uint64_t clock = cursor_field(body);
    state->period = cursor_field(body);
    state->time_us = cursor_field(body);
    uint64_t event = state->version >= VERSION_WITH_EVENTS ? cursor_field(body) : 0;
    if (body->failed || event >= FORMAT_MAX_EVENTS) {
        return false;
    }
    state->labels = process_labels(state);
    state->event = map_find(&builder->event_ids, state->process, event);
    state->owner = find_owner(state, event);
    state->thread = builder_thread(builder, state->process, serial);
    struct profile_thread *thread = &builder->profile->threads.items[state->thread];
    thread->tid = tid;
    thread->name = *name != '\0' ? name : thread->name;
    if (state->owner == OWNER_THIS_EVENT) {
        thread->clock = clock;
        thread->recorded_period = state->period;
        thread->period = builder->profile->is_counted ? 1 : state->period;
    }
    return true;
}

static bool read_counters(struct chunk_state *state, struct cursor *body) {
    struct profile *profile = state->builder->profile;
    uint64_t cpu_ns = cursor_field(body);
    uint64_t handler_ns = cursor_field(body);
    uint64_t lost_samples = cursor_field(body);
    uint64_t throttles = cursor_field(body);
    if (body->failed || state->thread == PROFILE_NONE) {
        return false;
    }
    struct profile_thread *thread = &profile->threads.items[state->thread];
    if (!profile->processes.items[state->process].left_out) {
        thread->cpu_ns += cpu_ns;
        thread->handler_ns += handler_ns;
    }
    if (state->owner == OWNER_THIS_EVENT) {
        thread->lost_samples += lost_samples;
        thread->throttles += throttles;
    }
    return true;
}

static bool read_note(struct chunk_state *state, struct cursor *body) {
    struct profile_note note = {.source = PROFILE_NOTE_AGENT, .process = state->process};
    note.is_warning = cursor_field(body) != FORMAT_NOTE_INFO;
    note.text = text_field(state->builder, body);
    if (!body->failed && *note.text != '\0') {
        builder_note(state->builder, &note);
    }
    return !body->failed;
}

static bool read_end(struct chunk_state *state, struct cursor *body) {
    struct profile_process *process = &state->builder->profile->processes.items[state->process];
    uint64_t reason = cursor_field(body);
    uint64_t time_us = cursor_field(body);
    if (reason == FORMAT_END_EXIT || reason == FORMAT_END_EXEC) {
        process->end_real_ns = process->start_real_ns + time_us * UNITS_NS_PER_US;
    }
    process->may_have_paused |= reason == FORMAT_END_STOPPED;
    process->ended_in_exec = reason == FORMAT_END_EXEC;
    process->goes_on = reason == FORMAT_END_ROTATED;
    state->ended = true;
    locks_note_alive(state, time_us);
    return !body->failed;
}

static bool read_children(struct chunk_state *state, struct cursor *body) {
    struct profile_process *process = &state->builder->profile->processes.items[state->process];
    process->children_cpu_ns += cursor_field(body);
    uint64_t flags = cursor_field(body);
    process->children_have_own_files |= (flags & FORMAT_CHILDREN_HAVE_OWN_FILES) != 0;
    process->may_have_paused |= (flags & FORMAT_CHILDREN_MAY_HAVE_PAUSED) != 0;
    process->leaves_children |= (flags & FORMAT_CHILDREN_NO_FOLLOW) != 0;
    process->pieces_spanned = cursor_field(body);
    process->largest_child_kb = cursor_field(body);
    return !body->failed;
}

static bool read_command(struct chunk_state *state, struct cursor *body) {
    struct profile_command command = {.run = cursor_field(body)};
    command.cpu_ns = cursor_field(body);
    command.files = cursor_field(body);
    command.largest_kb = cursor_field(body);
    command.leaves_children = (cursor_field(body) & FORMAT_CHILDREN_NO_FOLLOW) != 0;
    if (!body->failed && !state->is_replay) {
        *ARRAY_APPEND(state->builder->profile->commands) = command;
    }
    return !body->failed;
}

static bool read_label_set(struct chunk_state *state, struct cursor *body) {
    uint64_t id = cursor_field(body);
    uint32_t set = labels_field(state->builder, body, process_labels(state));
    const char *title = text_field(state->builder, body);
    if (id == 0 || body->failed) {
        return false;
    }
    if (*title != '\0') {
        set = builder_titled_set(state->builder, set, title);
    }
    map_set(state->epoch_ids, id, EPOCH_LABEL_SET_ID, set);
    return true;
}

static bool read_labels(struct chunk_state *state, struct cursor *body) {
    uint32_t set = map_find(state->epoch_ids, cursor_field(body), EPOCH_LABEL_SET_ID);
    state->labels = set != MAP_ABSENT ? set : process_labels(state);
    return !body->failed;
}

static void keep_packed_record(struct profile *profile, uint8_t kind, const struct cursor *body) {
    size_t size = cursor_left(body);
    *ARRAY_APPEND(profile->packed) =
        (struct profile_packed_record){kind, arena_copy(&profile->arena, body->next, size), size};
}

static bool is_packed(uint8_t kind) {
    return kind >= FORMAT_RECORD_FIRST_PACKED && kind <= LAST_PACKED_RECORD;
}

/* Whether reading it twice would count something twice. */
static bool adds_up(uint8_t kind) {
    return kind == FORMAT_RECORD_COUNTERS || kind == FORMAT_RECORD_CHILDREN || is_packed(kind);
}

static bool read_record(struct chunk_state *state, uint8_t kind, struct cursor *body) {
    if (state->is_replay && adds_up(kind)) {
        return true;
    }
    if (is_packed(kind)) {
        keep_packed_record(state->builder->profile, kind, body);
        return true;
    }
    if (kind == FORMAT_RECORD_COMMAND) {
        return read_command(state, body);
    }
    if (kind == FORMAT_RECORD_KILLED) {
        return presences_read_killed(state, body);
    }
    if (state->process == PROFILE_NONE && kind != FORMAT_RECORD_NOTE) {
        return true;
    }
    switch (kind) {
    case FORMAT_RECORD_PROCESS:
        return read_process(state, body);
    case FORMAT_RECORD_EVENT:
        return state->version < VERSION_WITH_EVENTS || read_event(state, body);
    case FORMAT_RECORD_MODULE:
        return read_module(state, body);
    case FORMAT_RECORD_EXPORTS:
        return module_exports_read(state, body);
    case FORMAT_RECORD_THREAD:
        return read_thread(state, body);
    case FORMAT_RECORD_COUNTERS:
        return read_counters(state, body);
    case FORMAT_RECORD_PRESENCE:
        return presences_read(state, body);
    case FORMAT_RECORD_THROTTLING:
        return waits_read_throttling(state, body);
    case FORMAT_RECORD_NOTE:
        return read_note(state, body);
    case FORMAT_RECORD_END:
        return read_end(state, body);
    case FORMAT_RECORD_CHILDREN:
        return read_children(state, body);
    case FORMAT_RECORD_LABEL_SET:
        return read_label_set(state, body);
    case FORMAT_RECORD_LABELS:
        return read_labels(state, body);
    case FORMAT_RECORD_FREE:
    case FORMAT_RECORD_LIVE_SET:
    case FORMAT_RECORD_MEMORY:
        return heap_read_record(state, kind, body);
    case FORMAT_RECORD_STUCK:
        return stuck_read(state, body);
    case FORMAT_RECORD_SCRIPT_CODE:
        return scripts_read_code(state, body);
    case FORMAT_RECORD_RUNTIME:
        return scripts_read_runtime(state, body);
    default:
        return true;
    }
}

bool records_read(struct chunk_state *state, struct cursor *records) {
    while (cursor_left(records) > 0) {
        uint8_t kind = *records->next++;
        if (kind >= FORMAT_RECORD_SAMPLE) {
            if (!samples_read(state, kind, records)) {
                return false;
            }
            continue;
        }
        struct cursor body = cursor_take(records, cursor_number(records));
        if (records->failed || !read_record(state, kind, &body)) {
            return false;
        }
    }
    return true;
}
