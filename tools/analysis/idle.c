#include "tools/analysis/idle.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"
#include "tools/base/units.h"

/* In percent of a thread's time. Waking to look for work takes a little. */
enum { MOST_RUNNING = 5, MOST_OTHER_WAITS = 1 };

enum sign {
    AWAITS_EVENT = 1,
    POLLS = 2, /* which is also how a client waits for its answer, so it counts only in a loop */
    IN_LOOP = 4,
    IS_HELD_UP = 8, /* by a lock or by I/O, which programs also build from the calls above */
    IS_CALLER =
        16, /* not the library: a signal handler's waits are not the one that it interrupts */
    IS_HELPER = 32, /* a part of Python's library that serves the program, whatever the call */
};

/* A sleep is not among them: it may be the very delay that is being looked for. */
static const char *const event_calls[] = {
    "*pthread_cond_*wait*",
    "*cnd_*wait",
    "*sem_*wait*",
    "*epoll_*wait*",
    "*accept",
    "*accept4",
    "*sigwait*",
    "*sigtimedwait*",
    "*sigsuspend",
    "*pause",
    "*pthread_*join*",
    "*thrd_join",
    "*wait4",
    "*waitpid",
    "*waitid",
    "*Condvar::wait*",
    "std::thread::park*",
    NULL,
};
static const char *const polling_calls[] = {"*poll", "*select", NULL};

static const char *const lock_words[] = {"lock", "rwlock", "mutex", "gil", "future", NULL};
static const char *const transfer_words[] = {"read",    "write", "recv", "send",
                                             "connect", "flush", "sync", NULL};
static const char *const loop_words[] = {"loop", NULL};

/* Where the helper processes and threads of multiprocessing wait to be needed. */
static const struct {
    const char *file, *function;
} python_helpers[] = {
    {"/multiprocessing/resource_tracker.py", "main"},
    {"/multiprocessing/forkserver.py", "main"},
    {"/multiprocessing/pool.py", "*_wait_for_updates"},
    {"/multiprocessing/pool.py", "*_handle_results"},
    {"/concurrent/futures/process.py", "*wait_result_broken_or_wakeup"},
};
static const char *const helpers_callees[] = {"*/selectors.py", "*/multiprocessing/connection.py",
                                              NULL};

static const struct profile_script *script_at(const struct profile *profile,
                                              const struct profile_location *location) {
    return profile_is_script(profile, location->module)
               ? &profile->scripts.items[location->address >> 32]
               : NULL;
}

static bool is_helper(const struct profile_script *script) {
    for (size_t i = 0; script != NULL && script->file != NULL && i < COUNT_OF(python_helpers);
         i++) {
        if (text_ends_with(script->file, python_helpers[i].file) &&
            fnmatch(python_helpers[i].function, script->name, 0) == 0) {
            return true;
        }
    }
    return false;
}

/* The children of the fork server do all their work below its `main`. */
static bool leaves_helper(const struct profile_script *script) {
    return script != NULL &&
           (script->file == NULL || !text_matches_any(script->file, helpers_callees, 0));
}

/* Words end at punctuation and at capitals: LWLockAcquire has "lock", and clock_nanosleep not. */
static bool has_word(const char *name, const char *const *words) {
    for (; *words != NULL; words++) {
        for (const char *at = name; (at = strcasestr(at, *words)) != NULL; at++) {
            bool starts = at == name || !isalpha((unsigned char)at[-1]) ||
                          (isupper((unsigned char)at[0]) && islower((unsigned char)at[1]));
            if (starts && !islower((unsigned char)at[strlen(*words)])) {
                return true;
            }
        }
    }
    return false;
}

static uint8_t signs_of(const struct own_code *own, const struct profile_location *location) {
    uint8_t signs = is_helper(script_at(own->profile, location)) ? IS_HELPER : 0;
    for (const struct profile_frame *frame = location->frames;
         frame < location->frames + location->frame_count; frame++) {
        const char *name = own->profile->functions.items[frame->function].name;
        signs |= has_word(name, lock_words) ? IS_HELD_UP : 0;
        if (own_code_origin(own, location, frame) <= ORIGIN_RUNTIME) {
            signs |= text_matches_any(name, event_calls, 0) ? AWAITS_EVENT : 0;
            signs |= text_matches_any(name, polling_calls, 0) ? POLLS : 0;
        } else {
            signs |= IS_CALLER;
            signs |= has_word(name, transfer_words) ? IS_HELD_UP : 0;
            signs |= has_word(name, loop_words) ? IN_LOOP : 0;
        }
    }
    return signs;
}

static uint8_t *find_signs(const struct own_code *own) {
    const struct profile *profile = own->profile;
    uint8_t *by_location = memory_zeroed(profile->locations.count, sizeof(*by_location));
    uint8_t *signs = memory_zeroed(profile->stacks.count, sizeof(*signs));
    for (size_t index = 0; index < profile->locations.count; index++) {
        by_location[index] = signs_of(own, &profile->locations.items[index]);
    }
    for (uint32_t index = PROFILE_EMPTY_STACK + 1; index < profile->stacks.count; index++) {
        const struct profile_stack *stack = &profile->stacks.items[index];
        uint8_t inner = by_location[stack->location];
        uint8_t ended = inner & IS_CALLER ? AWAITS_EVENT | POLLS : 0;
        if ((signs[stack->parent] & IS_HELPER) &&
            leaves_helper(script_at(profile, profile_stack_location(profile, index)))) {
            ended |= IS_HELPER;
        }
        signs[index] = (signs[stack->parent] & ~ended) | inner;
    }
    free(by_location);
    return signs;
}

static bool awaits_work(uint8_t signs) {
    bool awaits_event = (signs & AWAITS_EVENT) || ((signs & POLLS) && (signs & IN_LOOP));
    return (signs & IS_HELPER) || (awaits_event && !(signs & IS_HELD_UP));
}

struct thread_time {
    uint64_t for_work_ns;
    uint64_t other_ns;
    bool is_shown;
    bool is_helper; /* idle, however long it took to start and whatever its name */
};

static struct thread_time *sum_waits(const struct idle *idle, const struct profile *profile) {
    struct thread_time *times = memory_zeroed(profile->threads.count, sizeof(*times));
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        struct thread_time *time = &times[sample->thread];
        time->is_shown = true;
        time->is_helper |= (idle->signs[sample->stack] & IS_HELPER) && sample->waits.ns > 0;
        *(awaits_work(idle->signs[sample->stack]) ? &time->for_work_ns : &time->other_ns) +=
            sample->waits.ns;
    }
    return times;
}

static bool only_idles(const struct thread_time *time, uint64_t running_ns) {
    uint64_t whole = time->for_work_ns + time->other_ns + running_ns;
    return time->for_work_ns > 0 && units_percent(running_ns, whole) <= MOST_RUNNING &&
           units_percent(time->other_ns, whole) <= MOST_OTHER_WAITS;
}

static uintptr_t program_of(const struct profile *profile, size_t thread) {
    return (uintptr_t)profile->processes.items[profile->threads.items[thread].process].name;
}

/* A thread is idle only beside one of the same program that is not. Otherwise its waits are all
 * that there is to see. */
void idle_find(struct idle *idle, const struct own_code *own) {
    const struct profile *profile = own->profile;
    *idle = (struct idle){.signs = find_signs(own),
                          .threads = memory_zeroed(profile->threads.count, sizeof(bool))};
    struct thread_time *times = sum_waits(idle, profile);
    struct map busy_programs = {0};
    for (size_t index = 0; index < profile->threads.count; index++) {
        const struct profile_thread *thread = &profile->threads.items[index];
        idle->threads[index] =
            times[index].is_helper || only_idles(&times[index], thread->running_ns);
        bool counts = times[index].is_shown || (!profile->is_filtered && thread->running_ns > 0);
        if (!idle->threads[index] && counts && thread->serial != 0) {
            map_set(&busy_programs, program_of(profile, index), 0, 0);
        }
    }
    for (size_t index = 0; index < profile->threads.count; index++) {
        idle->threads[index] &=
            times[index].is_helper ||
            map_find(&busy_programs, program_of(profile, index), 0) != MAP_ABSENT;
        idle->thread_count += idle->threads[index];
    }
    map_free(&busy_programs);
    free(times);
}

void idle_free(struct idle *idle) {
    free(idle->signs);
    free(idle->threads);
}

bool idle_has(const struct idle *idle, const struct profile_sample *sample) {
    return idle->threads[sample->thread] && awaits_work(idle->signs[sample->stack]);
}
