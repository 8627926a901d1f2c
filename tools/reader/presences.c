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
    bool is_watched;
    bool is_end_known;
    uint64_t last_us;
};

struct death {
    uint64_t pid;
    uint64_t run;
    uint64_t monotonic_ns;
    bool is_from_parent;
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
    const struct event_type *type = &state->builder->profile->event_type;
    if (state->owner != OWNER_THIS_EVENT || type->is_heap || type->is_lock) {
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
    life->is_watched = true;
    note_alive(life, presence.time_us);
    return true;
}

void presences_watch(struct presences *presences, uint32_t process) {
    life_of(presences, process)->is_watched = true;
}

/* The image that it is about may be in a file that is yet to be read. */
bool presences_read_killed(struct chunk_state *state, struct cursor *body) {
    const struct profile *profile = state->builder->profile;
    struct death death = {.pid = cursor_field(body),
                          .is_from_parent = state->process != PROFILE_NONE};
    death.monotonic_ns = cursor_field(body);
    death.run = cursor_field(body);
    for (size_t index = profile->processes.count; death.run == 0 && index-- > 0;) {
        if (profile->processes.items[index].pid == death.pid) {
            death.run = profile->processes.items[index].run;
        }
    }
    if (!body->failed && !state->is_replay) {
        *ARRAY_APPEND(state->presences->deaths) = death;
    }
    return !body->failed;
}

static int earliest_first(const void *left, const void *right) {
    const struct death *one = left;
    const struct death *other = right;
    return (one->monotonic_ns > other->monotonic_ns) - (one->monotonic_ns < other->monotonic_ns);
}

/* Pids repeat, and an exec keeps one. So it is the image with that pid that began last before the
 * death. `earlier` chains the images of one pid, from `index` on. */
static uint32_t find_victim(const struct profile *profile, const struct death *death,
                            const uint32_t *earlier, uint32_t index) {
    uint32_t victim = MAP_ABSENT;
    uint64_t latest_ns = 0;
    for (; index != MAP_ABSENT; index = earlier[index]) {
        uint64_t start_ns = profile->processes.items[index].start_monotonic_ns;
        if (start_ns >= latest_ns && start_ns <= death->monotonic_ns) {
            victim = index;
            latest_ns = start_ns;
        }
    }
    return victim;
}

static void note_deaths(struct presences *presences, struct profile *profile) {
    if (presences->deaths.count == 0) {
        return;
    }
    struct map last = {0};
    uint32_t *earlier = memory_zeroed(profile->processes.count, sizeof(*earlier));
    for (uint32_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        earlier[index] = map_find(&last, process->pid, process->run);
        map_set(&last, process->pid, process->run, index);
    }
    qsort(presences->deaths.items, presences->deaths.count, sizeof(struct death), earliest_first);
    for (size_t index = 0; index < presences->deaths.count; index++) {
        const struct death *death = &presences->deaths.items[index];
        uint32_t victim =
            find_victim(profile, death, earlier, map_find(&last, death->pid, death->run));
        struct profile_process *process =
            victim != MAP_ABSENT ? &profile->processes.items[victim] : NULL;
        if (process != NULL && process->unfinished && !process->was_killed) {
            process->was_killed = true;
            process->was_reaped = death->is_from_parent;
            note_end(life_of(presences, victim), process, death->monotonic_ns);
        }
    }
    free(earlier);
    map_free(&last);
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
    if ((life->is_watched || profile->event_type.is_heap) && !life->is_end_known &&
        image->pid != (uint64_t)getpid() && has_open(image->pid, input)) {
        note_end(life, image, (uint64_t)now.tv_sec * UNITS_NS_PER_SECOND + (uint64_t)now.tv_nsec);
    }
}

uint64_t presences_last_us(struct presences *presences, uint32_t process) {
    return life_of(presences, process)->last_us;
}

bool presences_find_sleep(const struct presences *presences, struct profile_sample *sample,
                          uint64_t *since_us) {
    if (sample->thread >= presences->threads.count) {
        return false;
    }
    const struct presence *presence = &presences->threads.items[sample->thread];
    sample->stack = presence->stack;
    sample->labels = presence->labels;
    *since_us = presence->since_us;
    return presence->state == FORMAT_PRESENCE_ASLEEP;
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
    struct profile *profile = builder->profile;
    const struct profile_filter *filter = &builder->options->filter;
    note_deaths(presences, profile);
    for (uint32_t index = 0; index < profile->processes.count; index++) {
        profile->processes.items[index].has_end_time = life_of(presences, index)->is_end_known;
    }
    /* The rest of the file will hold that time. */
    if (filter->until_byte > 0 && !filter->ends_file) {
        return;
    }
    for (uint32_t thread = 0; thread < presences->threads.count; thread++) {
        const struct presence *presence = &presences->threads.items[thread];
        uint32_t process = profile->threads.items[thread].process;
        bool is_there =
            presence->state == FORMAT_PRESENCE_AWAKE || presence->state == FORMAT_PRESENCE_ASLEEP;
        if (is_there && profile->processes.items[process].unfinished) {
            uint64_t unplaced_ns =
                extend(builder, thread, presence, life_of(presences, process)->last_us);
            profile->processes.items[process].unplaced_ns += unplaced_ns;
        }
    }
}

void presences_free(struct presences *presences) {
    free(presences->deaths.items);
    free(presences->threads.items);
    free(presences->processes.items);
}
