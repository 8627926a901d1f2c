#include "tools/reader/heap.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tools/profile/shares.h"
#include "tools/profile/slices.h"

#include "tools/base/units.h"

enum { DETAIL_ID, DETAIL_SIZE, DETAIL_FLAGS, DETAIL_ALLOCATED_US };

#define NO_STEP UINT64_MAX

/* How a block's life ended. */
struct fate {
    uint64_t time_ns;
    uint64_t step;
    bool was_seen; /* its FREE record was read */
};

/* The heap of one process, and where its records go. */
struct follower {
    struct heap *heap;
    struct builder *builder;
    struct heap_process *own;
    uint32_t process;
    bool is_before_range; /* by its place in the file */
};

static struct follower follow(struct heap *heap, struct builder *builder, uint32_t process) {
    while (heap->processes.count <= process) {
        ARRAY_APPEND(heap->processes);
    }
    struct heap_process *own = &heap->processes.items[process];
    if (own->damages_seen != heap->damages) {
        own->damages_seen = heap->damages;
        own->damaged_step = own->step;
    }
    return (struct follower){.heap = heap, .builder = builder, .own = own, .process = process};
}

static uint64_t until_ns(const struct follower *follower) {
    uint64_t until = follower->builder->options->filter.until_ns;
    return until > 0 ? until : PROFILE_NEVER;
}

static bool is_before_range(const struct follower *follower, uint64_t time_ns) {
    return follower->is_before_range || time_ns < follower->builder->options->filter.from_ns;
}

static bool is_in_range(const struct follower *follower, uint64_t time_ns) {
    return !is_before_range(follower, time_ns) && time_ns < until_ns(follower);
}

static struct follower follow_record(struct chunk_state *state, uint64_t time_ns) {
    struct heap *heap = state->heap;
    struct follower follower = follow(heap, state->builder, state->process);
    follower.is_before_range = state->skips_samples;
    follower.own->has_records = true;
    follower.own->last_ns = MAX(follower.own->last_ns, time_ns);
    if (is_in_range(&follower, time_ns)) {
        heap->first_ns = heap->has_times ? MIN(heap->first_ns, time_ns) : time_ns;
        heap->last_ns = MAX(heap->last_ns, time_ns);
        heap->has_times = true;
        shares_cover(state->builder, time_ns);
    }
    return follower;
}

/* Of all that came before the range, only the level at its start is kept. */
static void add_point(const struct follower *follower, struct curves *curves,
                      struct curve_point point) {
    if (follower->heap->peak_steps != NULL || point.time_ns >= until_ns(follower)) {
        return;
    }
    if (is_before_range(follower, point.time_ns)) {
        curves_clear(curves, follower->process);
        point.time_ns = MAX(point.time_ns, follower->builder->options->filter.from_ns);
    }
    curves_add(curves, follower->process, point);
}

static void note_level(const struct follower *follower, uint64_t time_ns) {
    struct heap_process *own = follower->own;
    own->restated_count = 0;
    if (time_ns < until_ns(follower)) {
        own->most_bytes = MAX(own->most_bytes, own->bytes);
    }
    add_point(follower, &follower->heap->live,
              (struct curve_point){time_ns, own->bytes, own->step});
}

static double blocks_of(const struct heap_block *block) {
    return block->size > 0 ? (double)block->weight / (double)block->size : 1;
}

static uint32_t find_sample(struct builder *builder, const struct heap_block *block) {
    return builder_sample(builder, &(struct profile_sample){.stack = block->stack,
                                                            .thread = block->thread,
                                                            .labels = block->labels});
}

static uint32_t add_to_profile(struct builder *builder, const struct heap_block *block) {
    struct profile *profile = builder->profile;
    uint32_t index = find_sample(builder, block);
    struct profile_sample *sample = &profile->samples.items[index];
    double blocks = blocks_of(block);
    double missed = (double)(block->weight - MIN(block->size, block->weight));
    sample->estimate.blocks += blocks;
    sample->estimate.log_sizes += blocks * log((double)MAX(block->size, 1));
    sample->estimate.variance +=
        profile->is_counted ? blocks * fmax(blocks - 1, 0) : (double)block->weight * missed;
    uint64_t weight = profile->is_counted
                          ? profile_round_count(sample->estimate.blocks, index) - sample->weight
                          : block->weight;
    sample->count++;
    sample->weight += weight;
    struct profile_thread *thread = &profile->threads.items[block->thread];
    thread->samples++;
    thread->weight += weight;
    thread->recorded_weight += block->weight;
    if (heap_keeps_timeline(builder)) {
        *ARRAY_APPEND(profile->timeline) =
            (struct profile_moment){block->allocated_ns, weight, index};
    }
    struct profile_moment moment = {block->allocated_ns, weight, index};
    slices_add(builder, moment, 0);
    if (profile->event_type.view == EVENT_VIEW_SAMPLES) {
        shares_add(builder, moment, 0, blocks);
    }
    return index;
}

/* The shares of the live profile follow the heap through time. */
static void step_shares(struct builder *builder, const struct heap_block *block, uint64_t time_ns,
                        int sign) {
    if (builder->options->cell_ns > 0 && builder->profile->event_type.view == EVENT_VIEW_LIVE) {
        struct profile_moment moment = {time_ns, (uint64_t)sign * block->weight,
                                        find_sample(builder, block)};
        shares_step(builder, moment, sign * blocks_of(block));
    }
}

static bool outlives_range(const struct follower *follower, const struct heap_block *block,
                           struct fate fate) {
    return block->born_ns < until_ns(follower) && fate.time_ns >= until_ns(follower);
}

static bool is_live(const struct follower *follower, const struct heap_block *block,
                    struct fate fate) {
    return block->allocated_ns >= follower->builder->options->filter.from_ns &&
           outlives_range(follower, block, fate);
}

static bool is_shown(const struct follower *follower, const struct heap_block *block,
                     struct fate fate) {
    const uint64_t *peak_steps = follower->heap->peak_steps;
    if (peak_steps != NULL) {
        uint64_t step = peak_steps[follower->process];
        return block->born_step <= step && step < fate.step;
    }
    return follower->builder->profile->event_type.view == EVENT_VIEW_LIVE &&
           is_live(follower, block, fate);
}

static void settle(const struct follower *follower, const struct heap_block *block,
                   struct fate fate) {
    struct profile *profile = follower->builder->profile;
    uint32_t sample = block->sample;
    follower->own->live_bytes += is_live(follower, block, fate) ? block->weight : 0;
    follower->own->all_live_bytes += outlives_range(follower, block, fate) ? block->weight : 0;
    if (is_shown(follower, block, fate)) {
        sample = add_to_profile(follower->builder, block);
        if (!fate.was_seen && block->known_step <= follower->own->damaged_step) {
            follower->heap->doubtful_bytes += block->weight;
        }
    }
    if (sample != PROFILE_NONE && fate.was_seen &&
        fate.time_ns < block->allocated_ns + PROFILE_YOUNG_NS) {
        profile->samples.items[sample].estimate.young_blocks += blocks_of(block);
    }
    if (block->entry != PROFILE_NONE) {
        profile->blocks.items[block->entry].freed_ns = fate.time_ns;
    }
}

static void release(const struct follower *follower, size_t place, struct fate fate) {
    struct heap_process *own = follower->own;
    struct heap_block *block = &own->blocks.items[place];
    settle(follower, block, fate);
    step_shares(follower->builder, block, MAX(fate.time_ns, block->born_ns), -1);
    own->bytes -= block->weight;
    map_remove(&own->places, block->id, 0);
    if (place != --own->blocks.count) {
        *block = own->blocks.items[own->blocks.count];
        map_set(&own->places, block->id, 0, place);
    }
}

static void keep_for_timeline(const struct follower *follower, struct heap_block *block) {
    struct profile *profile = follower->builder->profile;
    if (heap_keeps_timeline(follower->builder) && profile->event_type.view == EVENT_VIEW_SAMPLES &&
        block->born_ns < until_ns(follower)) {
        block->entry = (uint32_t)profile->blocks.count;
        uint32_t sample = find_sample(follower->builder, block);
        *ARRAY_APPEND(profile->blocks) = (struct profile_block){
            block->allocated_ns, block->born_ns, PROFILE_NEVER, block->weight, block->size, sample};
    }
}

static void track(const struct follower *follower, struct heap_block *block) {
    struct heap_process *own = follower->own;
    uint32_t place = map_intern(&own->places, block->id, 0, own->blocks.count);
    own->step++;
    if (place == own->blocks.count) {
        block->born_step = own->step;
        keep_for_timeline(follower, block);
        step_shares(follower->builder, block, block->born_ns, 1);
        *ARRAY_APPEND(own->blocks) = *block;
        own->bytes += block->weight;
    }
    own->blocks.items[place].known_step = own->step;
}

/* A weight is size / (1 - exp(-size / interval)). Close to the size, its rounding hides the
 * interval. */
static void note_interval(struct profile_heap *heap, const struct heap_block *block) {
    const double most_chance = 0.9;
    const double most_interval = 0x1p62;
    double chance = 1 / blocks_of(block);
    if (chance <= most_chance) {
        double interval = fmin(-(double)block->size / log1p(-chance), most_interval);
        heap->largest_interval = MAX(heap->largest_interval, (uint64_t)round(interval));
    }
}

bool heap_is_allocation(const uint64_t *details) {
    return (details[DETAIL_FLAGS] & (FORMAT_BLOCK_RESTATED | FORMAT_BLOCK_REMAINDER)) == 0;
}

void heap_add_sample(struct chunk_state *state, uint32_t stack, uint64_t weight,
                     const uint64_t *details) {
    struct builder *builder = state->builder;
    uint64_t time_ns = chunk_time_ns(state, state->time_us);
    struct follower follower = follow_record(state, time_ns);
    bool is_new = heap_is_allocation(details);
    bool is_restated = details[DETAIL_FLAGS] & FORMAT_BLOCK_RESTATED;
    uint64_t allocated_ns = is_new ? time_ns : chunk_time_ns(state, details[DETAIL_ALLOCATED_US]);
    struct heap_block block = {.id = details[DETAIL_ID],
                               .weight = weight,
                               .size = details[DETAIL_SIZE],
                               .allocated_ns = allocated_ns,
                               .born_ns = is_restated ? allocated_ns : time_ns,
                               .stack = details[DETAIL_FLAGS] & FORMAT_BLOCK_MAPPING
                                            ? builder_mark(builder, stack, PROFILE_MARK_MAPPING)
                                            : stack,
                               .thread = state->thread,
                               .labels = state->labels,
                               .sample = PROFILE_NONE,
                               .entry = PROFILE_NONE};
    if (is_new && is_in_range(&follower, time_ns) &&
        builder->profile->event_type.view == EVENT_VIEW_SAMPLES) {
        block.sample = add_to_profile(builder, &block);
    }
    if ((details[DETAIL_FLAGS] & FORMAT_BLOCK_MAPPING) == 0) {
        note_interval(&builder->profile->heap, &block);
    }
    if (is_restated && follower.own->restated_count++ == 0) {
        follower.own->restating_step = follower.own->step;
    }
    if (block.id != 0) {
        track(&follower, &block);
    }
    if (!is_restated) {
        note_level(&follower, time_ns);
    }
}

static void read_free(struct chunk_state *state, uint64_t id, uint64_t time_ns) {
    struct follower follower = follow_record(state, time_ns);
    uint32_t place = map_find(&follower.own->places, id, 0);
    if (place != MAP_ABSENT) {
        release(&follower, place, (struct fate){time_ns, ++follower.own->step, true});
        note_level(&follower, time_ns);
    }
}

/* Only a whole list shows that a block is gone. When that happened is not known. */
static void read_live_set(struct chunk_state *state, uint64_t time_ns, uint64_t last_id,
                          uint64_t count) {
    struct follower follower = follow_record(state, time_ns);
    struct heap_process *own = follower.own;
    bool is_whole = count == own->restated_count;
    own->damaged_step = own->restated_count > 0 ? own->restating_step : own->step;
    own->step++;
    for (size_t place = own->blocks.count; is_whole && place-- > 0;) {
        const struct heap_block *block = &own->blocks.items[place];
        if (block->id <= last_id && block->known_step <= own->damaged_step) {
            release(&follower, place, (struct fate){time_ns, own->step, false});
        }
    }
    note_level(&follower, time_ns);
}

static void read_memory(struct chunk_state *state, uint64_t time_ns, uint64_t resident,
                        uint64_t anonymous) {
    struct follower follower = follow_record(state, time_ns);
    struct heap_process *own = follower.own;
    if (is_in_range(&follower, time_ns)) {
        own->most_resident = MAX(own->most_resident, resident);
        own->most_anonymous = MAX(own->most_anonymous, MIN(anonymous, resident));
    }
    add_point(&follower, &state->heap->resident, (struct curve_point){time_ns, resident, 0});
}

bool heap_read_record(struct chunk_state *state, uint8_t kind, struct cursor *body) {
    uint64_t first = cursor_field(body);
    uint64_t second = cursor_field(body);
    uint64_t third = kind != FORMAT_RECORD_FREE ? cursor_field(body) : 0;
    if (body->failed || !heap_is_followed(state->builder) || state->is_past_range) {
        return !body->failed;
    }
    if (kind == FORMAT_RECORD_FREE) {
        read_free(state, first, chunk_time_ns(state, second));
    } else if (kind == FORMAT_RECORD_LIVE_SET) {
        read_live_set(state, chunk_time_ns(state, first), second, third);
    } else {
        read_memory(state, chunk_time_ns(state, first), second, third);
    }
    return true;
}

void heap_note_damage(struct heap *heap, uint32_t process) {
    if (process == PROFILE_NONE) {
        heap->damages++;
    } else if (process < heap->processes.count) {
        heap->processes.items[process].damaged_step = heap->processes.items[process].step;
    }
}

static void release_all(const struct follower *follower, struct fate fate) {
    struct heap_process *own = follower->own;
    for (size_t place = 0; place < own->blocks.count; place++) {
        settle(follower, &own->blocks.items[place], fate);
    }
    own->blocks.count = 0;
    map_free(&own->places);
}

void heap_end_process(struct heap *heap, struct builder *builder, uint32_t process,
                      uint64_t time_ns) {
    struct follower follower = follow(heap, builder, process);
    add_point(&follower, &heap->live, (struct curve_point){time_ns, 0, NO_STEP});
    add_point(&follower, &heap->resident, (struct curve_point){time_ns, 0, NO_STEP});
    if (builder->profile->processes.items[process].ended_in_exec) {
        release_all(&follower, (struct fate){time_ns, NO_STEP, false});
    }
}

void heap_end_shares(const struct heap_process *own, struct builder *builder, uint64_t time_ns) {
    for (size_t place = 0; place < own->blocks.count; place++) {
        step_shares(builder, &own->blocks.items[place], time_ns, -1);
    }
}

void heap_settle_blocks(struct heap *heap, struct builder *builder) {
    for (uint32_t process = 0; process < heap->processes.count; process++) {
        struct follower follower = follow(heap, builder, process);
        release_all(&follower, (struct fate){PROFILE_NEVER, NO_STEP, false});
    }
}

void heap_free(struct heap *heap) {
    for (size_t process = 0; process < heap->processes.count; process++) {
        free(heap->processes.items[process].blocks.items);
        map_free(&heap->processes.items[process].places);
    }
    free(heap->processes.items);
    curves_free(&heap->live);
    curves_free(&heap->resident);
    free(heap->peak_steps);
    *heap = (struct heap){0};
}
