/* The sample records: the reader's hot path. */
#include "tools/reader/samples.h"

#include <sys/param.h>

#include "tools/profile/shares.h"
#include "tools/profile/slices.h"
#include "tools/reader/heap.h"
#include "tools/reader/locks.h"
#include "tools/reader/scripts.h"
#include "tools/reader/waits.h"

enum {
    FIRST_UNDEFINED_KIND = 0xc0,
    MAX_MARKS_ABOVE_LEAF = 2, /* [truncated] and [kernel] */
};

static uint32_t find_stack(struct chunk_state *state, uint64_t id) {
    if (id < FORMAT_FIRST_STACK) {
        return builder_root(state->builder, (enum format_stop)id);
    }
    uint32_t stack = map_find(state->epoch_ids, id, EPOCH_STACK_ID);
    return stack != MAP_ABSENT ? stack : builder_root(state->builder, FORMAT_STOP_DAMAGED);
}

uint32_t samples_find_module(struct chunk_state *state, uint64_t id) {
    struct builder *builder = state->builder;
    uint32_t index = map_find(&builder->module_ids, state->process, id);
    if (index != MAP_ABSENT) {
        return index;
    }
    struct profile_module module = {.kind = PROFILE_MODULE_LOST, .process = state->process};
    const char *name = "[unknown]";
    if (id == FORMAT_MODULE_NONE) {
        module.kind = PROFILE_MODULE_JIT;
        name = "[jit]";
    } else if (id == FORMAT_MODULE_KERNEL) {
        module.kind = PROFILE_MODULE_KERNEL;
        name = "[kernel]";
    }
    module.name = intern_string(&builder->profile->strings, name);
    module.path = intern_string(&builder->profile->strings, "");
    return map_intern(&builder->module_ids, state->process, id, builder_module(builder, &module));
}

static bool ends_in_kernel_code(const struct profile *profile, uint32_t stack) {
    return stack != PROFILE_EMPTY_STACK &&
           profile->modules.items[profile_stack_location(profile, stack)->module].kind ==
               PROFILE_MODULE_KERNEL;
}

static bool read_frame(struct chunk_state *state, struct cursor *records, uint32_t *stack) {
    struct builder *builder = state->builder;
    uint64_t tagged_module = cursor_number(records);
    uint64_t address = cursor_number(records);
    uint64_t module_id = tagged_module >> 1;
    bool is_exact = tagged_module & 1;
    size_t depth = builder->profile->stacks.items[*stack].depth;
    if (records->failed || module_id >= FORMAT_MAX_MODULES ||
        depth >= FORMAT_MAX_STACK_DEPTH + MAX_MARKS_ABOVE_LEAF) {
        return false;
    }
    if (module_id == FORMAT_MODULE_SCRIPT && state->version > FORMAT_FIRST_VERSION) {
        *stack = scripts_add_frame(state, *stack, address);
        return true;
    }
    if (module_id == FORMAT_MODULE_KERNEL && !ends_in_kernel_code(builder->profile, *stack)) {
        *stack = builder_mark(builder, *stack, PROFILE_MARK_KERNEL);
    }
    address -= !is_exact && address > 0;
    uint32_t location = builder_location(builder, samples_find_module(state, module_id), address);
    *stack = builder_stack(builder, *stack, location);
    return true;
}

static bool read_frames(struct chunk_state *state, struct cursor *records, uint32_t *stack) {
    uint64_t count = cursor_number(records);
    if (count > FORMAT_MAX_STACK_DEPTH) {
        return false;
    }
    for (; count > 0; count--) {
        if (state->next_stack_id >= FORMAT_MAX_STACKS || !read_frame(state, records, stack)) {
            return false;
        }
        map_set(state->epoch_ids, state->next_stack_id++, EPOCH_STACK_ID, *stack);
    }
    return true;
}

bool samples_read_whole_stack(struct chunk_state *state, struct cursor *body, uint32_t *stack) {
    uint64_t root = cursor_field(body);
    bool good = root < FORMAT_FIRST_STACK;
    *stack = find_stack(state, root);
    for (uint64_t count = cursor_field(body); count > 0 && good; count--) {
        good = read_frame(state, body, stack);
    }
    return good && !body->failed;
}

static uint32_t add_leaf(struct builder *builder, uint32_t stack, unsigned sample_state) {
    switch (sample_state) {
    case FORMAT_STATE_USER:
        return stack != PROFILE_EMPTY_STACK ? stack
                                            : builder_mark(builder, stack, PROFILE_MARK_UNKNOWN);
    case FORMAT_STATE_KERNEL:
        return ends_in_kernel_code(builder->profile, stack)
                   ? stack
                   : builder_mark(builder, stack, PROFILE_MARK_KERNEL);
    case FORMAT_STATE_OFF_CPU:
        return builder_mark(builder, stack, PROFILE_MARK_OFF_CPU);
    case FORMAT_STATE_READY:
        return builder_mark(builder, stack, PROFILE_MARK_READY);
    case FORMAT_STATE_UNSAMPLED:
        return builder_mark(builder, stack, PROFILE_MARK_UNSAMPLED);
    default:
        return builder_mark(builder, stack, PROFILE_MARK_UNKNOWN);
    }
}

/* A sleep can be far longer than the range, so only its part inside the range counts. */
static bool clip_to_range(const struct profile_filter *filter, bool is_span,
                          struct profile_moment *moment) {
    uint64_t until = filter->until_ns > 0 ? filter->until_ns : UINT64_MAX;
    uint64_t time = moment->time_ns;
    if (!is_span) {
        return time >= filter->from_ns && time < until;
    }
    uint64_t before_end = time > until ? time - until : 0;
    if (time < filter->from_ns || (before_end > 0 && before_end >= moment->weight)) {
        return false;
    }
    moment->time_ns -= before_end;
    moment->weight -= before_end;
    if (filter->from_ns > 0 && moment->weight > moment->time_ns - filter->from_ns) {
        moment->weight = moment->time_ns - filter->from_ns;
    }
    return true;
}

static void keep_sample(struct chunk_state *state, struct profile_sample sample, uint64_t time_ns,
                        uint64_t length_ns) {
    struct profile *profile = state->builder->profile;
    if (profile->samples.count == 0 || time_ns < profile->first_ns) {
        profile->first_ns = time_ns;
    }
    if (time_ns > profile->last_ns) {
        profile->last_ns = time_ns;
    }
    uint32_t index = builder_sample(state->builder, &sample);
    if (state->builder->options->keep_timeline) {
        *ARRAY_APPEND(profile->timeline) = (struct profile_moment){time_ns, sample.weight, index};
    }
    struct profile_moment moment = {time_ns, sample.weight, index};
    slices_add(state->builder, moment, length_ns);
    shares_add(state->builder, moment, length_ns, (double)sample.count);
}

static uint64_t shown_weight(const struct profile *profile, const struct profile_sample *sample,
                             uint64_t weight) {
    if (!profile->is_counted) {
        return weight;
    }
    return profile->event_type.view == EVENT_VIEW_BLOCKED ? sample->waits.count : sample->count;
}

static void add_sample(struct chunk_state *state, uint32_t stack, unsigned sample_state,
                       uint64_t weight, const uint64_t *details) {
    struct builder *builder = state->builder;
    struct profile *profile = builder->profile;
    struct profile_thread *thread = &profile->threads.items[state->thread];
    struct profile_sample sample = {.thread = state->thread,
                                    .labels = state->labels,
                                    .count = sample_state != FORMAT_STATE_UNSAMPLED};
    struct profile_moment moment = {chunk_time_ns(state, state->time_us), weight, 0};
    bool is_off_cpu = sample_state == FORMAT_STATE_OFF_CPU || sample_state == FORMAT_STATE_READY;
    bool is_in_range = clip_to_range(&builder->options->filter,
                                     is_off_cpu && profile->recorded_unit->is_time, &moment);
    if (profile->event_type.includes_sleep) {
        sample.waits = waits_follow(state, stack, sample_state, weight, details);
        thread->running_ns += is_in_range && !is_off_cpu ? weight : 0;
    }
    bool shows_only_blocked = profile->event_type.view == EVENT_VIEW_BLOCKED;
    if (shows_only_blocked && sample_state != FORMAT_STATE_OFF_CPU) {
        return;
    }
    thread->samples += sample.count;
    thread->recorded_weight += weight;
    thread->weight += shown_weight(profile, &sample, weight);
    if (is_in_range && (sample.count > 0 || !profile->is_counted)) {
        waits_clip(&sample.waits, moment.weight);
        sample.weight = shown_weight(profile, &sample, moment.weight);
        sample.stack =
            add_leaf(builder, stack, shows_only_blocked ? FORMAT_STATE_USER : sample_state);
        keep_sample(state, sample, moment.time_ns,
                    is_off_cpu && profile->unit->is_time ? moment.weight : 0);
    }
}

static void add_to_totals(struct chunk_state *state, uint64_t count, uint64_t weight) {
    struct profile *profile = state->builder->profile;
    profile->threads.items[state->thread].samples_of_all_events += count;
    state->stray_samples += state->owner == OWNER_UNKNOWN;
    if (state->event != MAP_ABSENT) {
        profile->event_totals.items[state->event].samples += count;
        profile->event_totals.items[state->event].weight += weight;
    }
}

static bool read_details(const struct chunk_state *state, struct cursor *records,
                         uint64_t *details) {
    uint64_t count = cursor_number(records);
    if (state->version == FORMAT_FIRST_VERSION || count > FORMAT_MAX_DETAILS) {
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        details[index] = cursor_number(records);
    }
    return true;
}

static bool is_of_heap(const struct chunk_state *state) {
    return state->event != MAP_ABSENT &&
           state->builder->profile->event_totals.items[state->event].unit == &unit_bytes;
}

static bool take_lock_sample(struct chunk_state *state, uint32_t stack, uint64_t weight,
                             const uint64_t *details) {
    uint64_t role = details[FORMAT_LOCK_DETAIL_ROLE];
    if (state->is_replay || role > FORMAT_LOCK_HOLDER) {
        return true;
    }
    if (!state->skips_samples) {
        add_to_totals(state, 1, role == FORMAT_LOCK_WAITER ? weight : 0);
    }
    uint64_t id = details[FORMAT_LOCK_DETAIL_MODULE];
    uint32_t module =
        id >= FORMAT_FIRST_MODULE ? samples_find_module(state, id) : PROFILE_NO_MODULE;
    return locks_take_sample(state, stack, weight, module, details);
}

static bool take_sample(struct chunk_state *state, uint32_t stack, unsigned sample_state,
                        uint64_t weight, const uint64_t *details) {
    struct builder *builder = state->builder;
    bool is_shown = state->owner == OWNER_THIS_EVENT;
    if (locks_is_their_event(state)) {
        return take_lock_sample(state, stack, weight, details);
    }
    if (is_shown && !builder_admit_weight(builder, weight)) {
        return false;
    }
    if (!state->skips_samples && !state->is_replay &&
        (!is_of_heap(state) || heap_is_allocation(details))) {
        add_to_totals(state, sample_state != FORMAT_STATE_UNSAMPLED, weight);
    }
    if (is_shown && heap_is_followed(builder)) {
        if (!state->is_past_range) {
            heap_add_sample(state, add_leaf(builder, stack, sample_state), weight, details);
        }
    } else if (is_shown && !state->skips_samples) {
        add_sample(state, stack, sample_state, weight, details);
    }
    return true;
}

static void note_time(struct chunk_state *state, unsigned sample_state, uint64_t weight) {
    bool is_span = sample_state == FORMAT_STATE_OFF_CPU || sample_state == FORMAT_STATE_READY;
    uint64_t since_us =
        state->time_us - (is_span ? MIN(weight / UNITS_NS_PER_US, state->time_us) : 0);
    state->first_sample_us = state->has_samples ? MIN(state->first_sample_us, since_us) : since_us;
    state->last_sample_us = MAX(state->last_sample_us, state->time_us);
    state->has_samples = true;
}

bool samples_read(struct chunk_state *state, uint8_t kind, struct cursor *records) {
    if (kind >= FIRST_UNDEFINED_KIND || state->thread == PROFILE_NONE) {
        return false;
    }
    state->time_us += cursor_number(records);
    uint32_t stack = find_stack(state, cursor_number(records));
    if ((kind & FORMAT_SAMPLE_HAS_FRAMES) && !read_frames(state, records, &stack)) {
        return false;
    }
    uint64_t weight = kind & FORMAT_SAMPLE_HAS_WEIGHT ? cursor_number(records) : state->period;
    uint64_t details[FORMAT_MAX_DETAILS] = {0};
    if ((kind & FORMAT_SAMPLE_HAS_DETAILS) && !read_details(state, records, details)) {
        return false;
    }
    if (records->failed) {
        return false;
    }
    note_time(state, kind & FORMAT_SAMPLE_STATE_MASK, weight);
    return take_sample(state, stack, kind & FORMAT_SAMPLE_STATE_MASK, weight, details);
}

bool samples_add(struct chunk_state *state, uint32_t stack, unsigned sample_state,
                 uint64_t weight) {
    static const uint64_t no_details[FORMAT_MAX_DETAILS];
    static const uint64_t one_wait[FORMAT_MAX_DETAILS] = {
        [FORMAT_WAIT_COUNT] = 1, [FORMAT_WAIT_FLAGS] = FORMAT_WAIT_IS_EXACT};
    return take_sample(state, stack, sample_state, weight,
                       sample_state == FORMAT_STATE_OFF_CPU ? one_wait : no_details);
}
