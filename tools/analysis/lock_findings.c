#include "tools/analysis/lock_findings.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tools/base/text.h"

enum { MOST_NAMED_IN_CYCLE = 8 };

const char *lock_kind_name(uint64_t kind) {
    static const char *const names[] = {
        [FORMAT_LOCK_MUTEX] = "mutex",           [FORMAT_LOCK_RWLOCK] = "rwlock",
        [FORMAT_LOCK_SPIN] = "spin lock",        [FORMAT_LOCK_FUTEX] = "futex",
        [FORMAT_LOCK_AFTER_CONDITION] = "mutex",
    };
    return kind < COUNT_OF(names) ? names[kind] : "lock";
}

char *lock_name(const struct profile *profile, uint32_t index) {
    const struct profile_lock *lock = &profile->locks.items[index];
    if (lock->name != NULL) {
        return memory_copy_string(lock->name);
    }
    return lock->module != PROFILE_NO_MODULE
               ? memory_format("%s+0x%" PRIx64, profile->modules.items[lock->module].name,
                               lock->address)
               : memory_format("%s at 0x%" PRIx64, lock_kind_name(lock->kind), lock->address);
}

char *lock_thread_name(const struct profile *profile, uint32_t index) {
    const struct profile_thread *thread = &profile->threads.items[index];
    return memory_format("%s (tid %" PRIu64 ")", thread->name, thread->tid);
}

/* Frees both. */
static char *join_with_arrow(char *text, char *next) {
    char *joined = memory_format("%s -> %s", text, next);
    free(text);
    free(next);
    return joined;
}

char *lock_describe_cycle(const struct profile *profile, const struct deadlocks *deadlocks,
                          const struct deadlock *cycle) {
    const uint32_t *waits = &deadlocks->order.items[cycle->first];
    char *text = lock_thread_name(profile, profile->stuck.items[waits[0]].thread);
    for (size_t index = 0; index < MIN(cycle->count, MOST_NAMED_IN_CYCLE); index++) {
        const struct profile_stuck *stuck = &profile->stuck.items[waits[index]];
        if (profile->has_lock_names) {
            text = join_with_arrow(text, lock_name(profile, stuck->lock));
        }
        text = join_with_arrow(text, lock_thread_name(profile, stuck->holder));
    }
    return cycle->count > MOST_NAMED_IN_CYCLE
               ? join_with_arrow(text, memory_format("and so on, %zu threads in all", cycle->count))
               : text;
}

char *lock_describe_spans(const struct profile *profile) {
    bool *is_seen = memory_zeroed(profile->locks.count, sizeof(*is_seen));
    struct profile_sample sum = {0};
    size_t locks = 0;
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        profile_sample_add(&sum, sample);
        locks += !is_seen[sample->lock];
        is_seen[sample->lock] = true;
    }
    free(is_seen);
    bool is_holder = profile->event_type.view == EVENT_VIEW_HOLDERS;
    uint64_t times = (uint64_t)round(sum.estimate.blocks);
    return memory_format(is_holder ? "%s%s hold%s of %s lock%s made others wait, the worst for %s"
                                   : "%s%s wait%s for %s lock%s; the longest took %s",
                         times > sum.count ? "About " : "", units_count(times).text,
                         text_plural(times), units_count(locks).text, text_plural(locks),
                         units_duration(sum.longest_ns).text);
}

bool lock_was_watched(const struct summary *summary, const struct profile *profile) {
    return profile->event_type.is_lock && summary->threads > 0 && summary->lost_samples == 0 &&
           profile->damaged_bytes == 0 && profile->lost_chunks == 0;
}

void lock_add_findings(struct summary *summary, const struct profile *profile) {
    size_t count = profile->stuck.count;
    /* A view that names the locks lists these waits in full. */
    if (count == 0 || profile->has_lock_names) {
        return;
    }
    struct deadlocks deadlocks;
    deadlocks_find(&deadlocks, profile);
    if (deadlocks.cycles.count > 0) {
        char *cycle = lock_describe_cycle(profile, &deadlocks, deadlocks.cycles.items);
        summary_add_finding(summary, true,
                            "Deadlock: %s. Each waits for a lock that the next one has. "
                            "`xagent report --by lock` shows which, and where.",
                            cycle);
        free(cycle);
    } else {
        summary_add_finding(summary, false,
                            "%zu wait%s for a lock had not ended when the recording did. "
                            "`xagent report --by lock` shows who has the lock.",
                            count, text_plural(count));
    }
    deadlocks_free(&deadlocks);
}
