#include "tools/cli/stuck.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/analysis/lock_findings.h"
#include "tools/analysis/lock_table.h"

enum { MOST_LISTED = 20 };

static bool has_site(const struct profile *profile, const struct profile_stuck *stuck) {
    return stuck->sample != PROFILE_NONE && profile->has_code_names;
}

static char *describe_site(const struct profile *profile, const struct profile_stuck *stuck) {
    if (!has_site(profile, stuck)) {
        return memory_copy_string("");
    }
    struct lock_site site = lock_table_site(profile, stuck->sample);
    char *text =
        memory_format(*site.place != '\0' ? " in %s (%s)" : " in %s%s", site.function, site.place);
    free(site.place);
    return text;
}

static char *describe_holder(const struct profile *profile, const struct profile_stuck *stuck) {
    if (stuck->holder == stuck->thread) {
        return memory_copy_string("that same thread");
    }
    if (stuck->holder != PROFILE_NONE) {
        return lock_thread_name(profile, stuck->holder);
    }
    return stuck->holder_tid != 0 ? memory_format("tid %" PRIu64, stuck->holder_tid)
                                  : memory_copy_string("a thread that is not known");
}

static void write_wait(const struct profile *profile, const struct profile_stuck *stuck,
                       const struct terminal *terminal) {
    char *thread = lock_thread_name(profile, stuck->thread);
    char *site = describe_site(profile, stuck);
    char *lock = lock_name(profile, stuck->lock);
    char *holder = describe_holder(profile, stuck);
    terminal_write_line(terminal, "  - ", "%s has waited at least %s%s for %s, held by %s", thread,
                        units_duration(stuck->waited_ns).text, site, lock, holder);
    free(holder);
    free(lock);
    free(site);
    free(thread);
}

static void write_waits(const struct profile *profile, const uint32_t *waits, size_t count,
                        const struct terminal *terminal) {
    for (size_t index = 0; index < count && index < MOST_LISTED; index++) {
        write_wait(profile, &profile->stuck.items[waits[index]], terminal);
    }
    if (count > MOST_LISTED) {
        terminal_write_line(terminal, "  - ", "%zu more; --json lists all.", count - MOST_LISTED);
    }
}

void stuck_write_text(const struct profile *profile, const struct terminal *terminal) {
    struct deadlocks deadlocks;
    deadlocks_find(&deadlocks, profile);
    for (size_t index = 0; index < deadlocks.cycles.count; index++) {
        const struct deadlock *cycle = &deadlocks.cycles.items[index];
        char *text = lock_describe_cycle(profile, &deadlocks, cycle);
        fputs(terminal->red, stdout);
        terminal_write_line(terminal, "Deadlock: ", "%s", text);
        fputs(terminal->reset, stdout);
        free(text);
        write_waits(profile, &deadlocks.order.items[cycle->first], cycle->count, terminal);
    }
    size_t others = deadlocks.order.count - deadlocks.count_in_cycles;
    if (others > 0) {
        terminal_write_line(terminal, "", "%s waiting when the recording ended:",
                            deadlocks.cycles.count > 0 ? "Also" : "Still");
        write_waits(profile, &deadlocks.order.items[deadlocks.count_in_cycles], others, terminal);
    }
    if (profile->stuck.count > 0) {
        putchar('\n');
    }
    deadlocks_free(&deadlocks);
}

static void write_json_wait(struct json *json, const struct profile *profile, uint32_t index) {
    const struct profile_stuck *stuck = &profile->stuck.items[index];
    const struct profile_thread *thread = &profile->threads.items[stuck->thread];
    char *lock = lock_name(profile, stuck->lock);
    json_begin_object(json, NULL);
    json_string(json, "thread", thread->name);
    json_unsigned(json, "tid", thread->tid);
    json_unsigned(json, "pid", profile->processes.items[thread->process].pid);
    json_string(json, "lock", lock);
    json_unsigned(json, "waited_ns", stuck->waited_ns);
    json_string(json, "holder",
                stuck->holder != PROFILE_NONE ? profile->threads.items[stuck->holder].name : NULL);
    if (stuck->holder_tid != 0) {
        json_unsigned(json, "holder_tid", stuck->holder_tid);
    } else {
        json_null(json, "holder_tid");
    }
    if (has_site(profile, stuck)) {
        struct lock_site site = lock_table_site(profile, stuck->sample);
        json_string(json, "function", site.function);
        json_string(json, "place", site.place);
        free(site.place);
    }
    json_end_object(json);
    free(lock);
}

void stuck_write_json(struct json *json, const struct profile *profile) {
    struct deadlocks deadlocks;
    deadlocks_find(&deadlocks, profile);
    json_begin_array(json, "stuck");
    for (size_t index = 0; index < deadlocks.order.count; index++) {
        write_json_wait(json, profile, deadlocks.order.items[index]);
    }
    json_end_array(json);
    json_begin_array(json, "deadlocks");
    for (size_t index = 0; index < deadlocks.cycles.count; index++) {
        const struct deadlock *cycle = &deadlocks.cycles.items[index];
        json_begin_array(json, NULL);
        for (size_t next = cycle->first; next < cycle->first + cycle->count; next++) {
            write_json_wait(json, profile, deadlocks.order.items[next]);
        }
        json_end_array(json);
    }
    json_end_array(json);
    deadlocks_free(&deadlocks);
}
