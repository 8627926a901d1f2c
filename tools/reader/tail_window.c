#include "tools/reader/tail_window.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "tools/profile/filter.h"
#include "tools/reader/load.h"

#define COPY_ALL(target, source)                                 \
    (target).count = 0;                                          \
    for (size_t copied = 0; copied < (source).count; copied++) { \
        *ARRAY_APPEND(target) = (source).items[copied];          \
    }

struct copying {
    struct tail *tail;
    struct builder builder; /* of the window */
    bool is_live;
    char host[HOST_NAME_MAX + 1];
    struct map stacks;       /* the tail's, to the window's */
    struct map locations;    /* the same */
    ARRAY(uint32_t) origins; /* the window's locations, to the tail's */
};

static uint32_t copy_stack(struct copying *copying, uint32_t stack) {
    uint32_t known = stack != PROFILE_EMPTY_STACK ? map_find(&copying->stacks, stack, 0) : stack;
    if (known != MAP_ABSENT) {
        return known;
    }
    struct profile *window = copying->builder.profile;
    struct profile_stack copy = copying->tail->profile.stacks.items[stack];
    copy.parent = copy_stack(copying, copy.parent);
    uint32_t location = map_intern(&copying->locations, copy.location, 0, copying->origins.count);
    if (location == copying->origins.count) {
        *ARRAY_APPEND(copying->origins) = copy.location;
    }
    copy.location = location;
    *ARRAY_APPEND(window->stacks) = copy;
    return map_intern(&copying->stacks, stack, 0, window->stacks.count - 1);
}

static void add(struct copying *copying, struct profile_sample sample) {
    if (sample.stack == PROFILE_EMPTY_STACK) {
        sample.stack = builder_mark(&copying->tail->builder, sample.stack, PROFILE_MARK_UNKNOWN);
    }
    sample.stack = copy_stack(copying, sample.stack);
    builder_sample(&copying->builder, &sample);
}

static void add_moments(struct copying *copying) {
    const struct profile *source = &copying->tail->profile;
    uint64_t from_ns = copying->builder.profile->first_ns;
    for (size_t index = 0; index < source->timeline.count; index++) {
        const struct profile_moment *moment = &source->timeline.items[index];
        const struct profile_sample *sum = &source->samples.items[moment->sample];
        if (moment->time_ns < from_ns) {
            continue;
        }
        bool is_span = source->event_type.is_lock || profile_is_off_cpu(source, sum->stack);
        uint64_t most = is_span ? moment->time_ns - from_ns : UINT64_MAX;
        add(copying,
            (struct profile_sample){sum->stack, sum->thread, sum->labels, .count = sum->count > 0,
                                    .weight = MIN(moment->weight, most)});
    }
}

/* A killed process writes no end. A pid means something only where the host's name is ours. */
static bool is_killed(const struct copying *copying, const struct profile_process *process) {
    return copying->is_live && strcmp(process->host, copying->host) == 0 &&
           process->pid <= INT_MAX && kill((pid_t)process->pid, 0) != 0 && errno == ESRCH;
}

static bool find_open_wait(struct tail *tail, struct profile_sample *sample, uint64_t *since_us) {
    const struct event_type *type = &tail->profile.event_type;
    if (type->includes_sleep && presences_find_sleep(&tail->presences, sample, since_us)) {
        if (type->view != EVENT_VIEW_BLOCKED) {
            sample->stack = builder_mark(&tail->builder, sample->stack, PROFILE_MARK_OFF_CPU);
        }
        return true;
    }
    if (!type->is_lock || type->view == EVENT_VIEW_HOLDERS ||
        sample->thread >= tail->locks.threads.count) {
        return false;
    }
    const struct long_wait *wait = &tail->locks.threads.items[sample->thread];
    sample->stack = wait->stack;
    sample->labels = wait->labels;
    *since_us = wait->since_us;
    return wait->is_open;
}

static void add_open_waits(struct copying *copying) {
    const struct profile *source = &copying->tail->profile;
    const struct profile *window = copying->builder.profile;
    for (uint32_t thread = 0; thread < source->threads.count; thread++) {
        uint32_t owner = source->threads.items[thread].process;
        const struct profile_process *process = &source->processes.items[owner];
        struct profile_sample sample = {.thread = thread, .count = 1};
        uint64_t since_us;
        if (process->unfinished && find_open_wait(copying->tail, &sample, &since_us) &&
            !is_killed(copying, process)) {
            uint64_t since_ns = MAX(profile_time_ns(source, owner, since_us), window->first_ns);
            sample.weight = window->last_ns - MIN(since_ns, window->last_ns);
            add(copying, sample);
        }
    }
}

/* What a process left unfreed counts once the recording is finished, as it does in a report. */
static void add_blocks(struct copying *copying) {
    const struct tail *tail = copying->tail;
    for (uint32_t owner = 0; owner < tail->heap.processes.count; owner++) {
        const struct profile_process *process = &tail->profile.processes.items[owner];
        const struct heap_process *heap = &tail->heap.processes.items[owner];
        bool is_gone = process->ended_in_exec || (copying->is_live && process->end_real_ns > 0) ||
                       (heap->blocks.count > 0 && is_killed(copying, process));
        for (size_t index = 0; index < heap->blocks.count && !is_gone; index++) {
            add(copying, heap_block_sample(&heap->blocks.items[index]));
        }
    }
}

static void add_samples(struct copying *copying) {
    const struct tail *tail = copying->tail;
    if (tail->profile.event_type.view == EVENT_VIEW_LIVE) {
        add_blocks(copying);
    } else if (tail->profile.event_type.view == EVENT_VIEW_PEAK) {
        for (size_t index = 0; index < tail->peak.count; index++) {
            add(copying, tail->peak.items[index]);
        }
    } else {
        add_moments(copying);
        add_open_waits(copying);
    }
}

static void add_locations(struct copying *copying, struct tail_names *names) {
    struct profile *window = copying->builder.profile;
    const uint32_t *origins = copying->origins.items;
    tail_names_add(names, &copying->tail->builder, origins, copying->origins.count);
    for (size_t index = PROFILE_EMPTY_STACK + 1; index < window->stacks.count; index++) {
        const struct profile_stack *stack = &window->stacks.items[index];
        if (stack->parent != PROFILE_EMPTY_STACK &&
            tail_names_get(names, origins[stack->location])->candidate_count > 0) {
            tail_names_add_callee(names, origins[window->stacks.items[stack->parent].location]);
        }
    }
    for (size_t index = 0; index < copying->origins.count; index++) {
        *ARRAY_APPEND(window->locations) = *tail_names_get(names, origins[index]);
    }
}

static void copy_tables(struct profile *window, const struct profile *source) {
    window->event = source->event;
    window->recorded_event = source->recorded_event;
    window->event_type = source->event_type;
    profile_set_unit(window, source->recorded_unit);
    window->has_code_names = true;
    window->charges_own_code = source->event_type.is_heap;
    memcpy(window->role_functions, source->role_functions, sizeof(window->role_functions));
    COPY_ALL(window->events, source->events);
    COPY_ALL(window->functions, source->functions);
    COPY_ALL(window->modules, source->modules);
    COPY_ALL(window->threads, source->threads);
    COPY_ALL(window->processes, source->processes);
    COPY_ALL(window->label_sets, source->label_sets);
    if (window->samples.count > 0) { /* else the functions of the roles may not exist yet */
        COPY_ALL(window->scripts, source->scripts);
    }
}

static uint64_t earliest_start(const struct profile *profile, uint64_t latest_ns) {
    for (size_t index = 0; index < profile->processes.count; index++) {
        latest_ns = MIN(latest_ns, profile->processes.items[index].start_real_ns);
    }
    return latest_ns;
}

void tail_window_build(struct profile *window, struct tail *tail, struct tail_names *names,
                       bool is_live) {
    struct copying copying = {.tail = tail, .is_live = is_live};
    gethostname(copying.host, sizeof(copying.host) - 1);
    builder_start(&copying.builder, window, &tail->options);
    window->last_ns = is_live ? tail_now_ns(tail) : tail->latest_ns;
    window->first_ns = MAX(earliest_start(&tail->profile, window->last_ns),
                           window->last_ns - MIN(tail->span_ns, window->last_ns));
    add_samples(&copying);
    add_locations(&copying, names);
    copy_tables(window, &tail->profile);
    builder_free(&copying.builder);
    map_free(&copying.stacks);
    map_free(&copying.locations);
    free(copying.origins.items);
    filter_by_owner(window, &tail->options.filter);
    profile_complete_named(window, &tail->options);
}
