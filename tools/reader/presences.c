#include "tools/reader/presences.h"

#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "tools/base/units.h"

/* A thread that runs is written more often. */
enum { LONGEST_SILENCE_US = 100000 };

struct presence {
    enum format_presence state;
    uint64_t time_us;
    uint64_t since_us;
    uint64_t limit_us;
    uint32_t stack;
    uint32_t labels;
    uint32_t event;
};

struct life {
    bool has_presences;
    bool is_end_known;
    uint64_t last_us;
};

static struct life *life_of(struct presences *presences, uint32_t process) {
    while (presences->processes.count <= process) {
        ARRAY_APPEND(presences->processes);
    }
    return &presences->processes.items[process];
}

static void note_alive(struct life *life, uint64_t time_us) {
    life->last_us = time_us > life->last_us ? time_us : life->last_us;
}

static void note_end(struct life *life, const struct profile_process *process,
                     uint64_t monotonic_ns) {
    if (monotonic_ns >= process->start_monotonic_ns) {
        note_alive(life, (monotonic_ns - process->start_monotonic_ns) / UNITS_NS_PER_US);
        life->is_end_known = true;
    }
}

bool presences_read(struct chunk_state *state, struct cursor *body) {
    struct presences *presences = state->presences;
    struct presence presence = {.labels = state->labels, .event = state->event};
    uint64_t stated = cursor_field(body);
    presence.state = stated <= FORMAT_PRESENCE_GONE ? stated : FORMAT_PRESENCE_AWAKE;
    presence.time_us = cursor_field(body);
    presence.since_us = cursor_field(body);
    presence.limit_us = cursor_field(body);
    if (body->failed || state->thread == PROFILE_NONE) {
        return false;
    }
    if (state->owner != OWNER_THIS_EVENT || state->builder->profile->event_type.is_heap) {
        return true;
    }
    if (presence.state == FORMAT_PRESENCE_ASLEEP &&
        !samples_read_whole_stack(state, body, &presence.stack)) {
        return false;
    }
    while (presences->threads.count <= state->thread) {
        ARRAY_APPEND(presences->threads);
    }
    if (presence.time_us >= presences->threads.items[state->thread].time_us) {
        presences->threads.items[state->thread] = presence;
    }
    struct life *life = life_of(presences, state->process);
    life->has_presences = true;
    note_alive(life, presence.time_us);
    return true;
}

/* Pids repeat, and an exec keeps one. So it is the image with that pid that was seen last. */
bool presences_read_killed(struct chunk_state *state, struct cursor *body) {
    const struct profile *profile = state->builder->profile;
    uint64_t pid = cursor_field(body);
    uint64_t monotonic_ns = cursor_field(body);
    for (size_t index = profile->processes.count; index-- > 0 && !body->failed;) {
        if (profile->processes.items[index].pid == pid) {
            note_end(life_of(state->presences, index), &profile->processes.items[index],
                     monotonic_ns);
            break;
        }
    }
    return !body->failed;
}

static bool has_open(uint64_t pid, const struct input *input) {
    struct stat wanted;
    struct stat status;
    glob_t descriptors = {0};
    char *pattern = memory_format("/proc/%llu/fd/*", (unsigned long long)pid);
    bool is_found = false;
    if (fstat(input->descriptor, &wanted) == 0 &&
        glob(pattern, GLOB_NOSORT, NULL, &descriptors) == 0) {
        for (size_t index = 0; index < descriptors.gl_pathc && !is_found; index++) {
            is_found = stat(descriptors.gl_pathv[index], &status) == 0 &&
                       status.st_dev == wanted.st_dev && status.st_ino == wanted.st_ino;
        }
        /* What it has written since the input was measured could have ended a sleep. */
        is_found = is_found && (uint64_t)wanted.st_size == input->size;
    }
    globfree(&descriptors);
    free(pattern);
    return is_found;
}

void presences_look_for_process(struct presences *presences, const struct profile *profile,
                                uint32_t process, const struct input *input) {
    const struct profile_process *image = &profile->processes.items[process];
    struct life *life = life_of(presences, process);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if ((life->has_presences || profile->event_type.is_heap) && !life->is_end_known &&
        image->pid != (uint64_t)getpid() && has_open(image->pid, input)) {
        note_end(life, image, (uint64_t)now.tv_sec * UNITS_NS_PER_SECOND + (uint64_t)now.tv_nsec);
    }
}

uint64_t presences_last_us(struct presences *presences, uint32_t process) {
    return life_of(presences, process)->last_us;
}

/* Returns the time whose place is not known. */
static uint64_t extend(struct builder *builder, uint32_t thread, const struct presence *presence,
                       uint64_t end_us) {
    bool is_asleep = presence->state == FORMAT_PRESENCE_ASLEEP;
    if (presence->limit_us != 0 && presence->limit_us < end_us) {
        end_us = presence->limit_us;
    }
    uint64_t span_us = end_us > presence->since_us ? end_us - presence->since_us : 0;
    if (span_us <= (is_asleep ? 0 : LONGEST_SILENCE_US) || span_us > INT64_MAX / UNITS_NS_PER_US) {
        return 0;
    }
    struct chunk_state state = {.builder = builder,
                                .process = builder->profile->threads.items[thread].process,
                                .thread = thread,
                                .event = presence->event,
                                .owner = OWNER_THIS_EVENT,
                                .labels = presence->labels,
                                .time_us = end_us};
    bool is_added = samples_add(&state, presence->stack,
                                is_asleep ? FORMAT_STATE_OFF_CPU : FORMAT_STATE_UNSAMPLED,
                                span_us * UNITS_NS_PER_US);
    return is_added && !is_asleep ? span_us * UNITS_NS_PER_US : 0;
}

void presences_extend(struct presences *presences, struct builder *builder) {
    const struct profile *profile = builder->profile;
    const struct profile_filter *filter = &builder->options->filter;
    /* The rest of the file will hold that time. */
    if (filter->from_byte > 0 || filter->until_byte > 0) {
        return;
    }
    uint64_t unplaced_ns = 0;
    bool lacks_end = false;
    for (uint32_t thread = 0; thread < presences->threads.count; thread++) {
        const struct presence *presence = &presences->threads.items[thread];
        uint32_t process = profile->threads.items[thread].process;
        const struct life *life = life_of(presences, process);
        bool is_there =
            presence->state == FORMAT_PRESENCE_AWAKE || presence->state == FORMAT_PRESENCE_ASLEEP;
        if (is_there && profile->processes.items[process].unfinished) {
            unplaced_ns += extend(builder, thread, presence, life->last_us);
            lacks_end |= !life->is_end_known;
        }
    }
    if (unplaced_ns > 0) {
        builder_warn(builder, PROFILE_NOTE_READER,
                     "%s of wall time is [unsampled], as threads had not yet written where they "
                     "were waiting when the recording ended.",
                     units_duration(unplaced_ns).text);
    }
    if (lacks_end) {
        builder_warn(builder, PROFILE_NOTE_READER,
                     "The wall time of a process that did not end counts up to its last write. If "
                     "all its threads slept from then on, that sleep is missing. `xagent record` "
                     "notes when its own command is killed.");
    }
}

void presences_free(struct presences *presences) {
    free(presences->threads.items);
    free(presences->processes.items);
}
