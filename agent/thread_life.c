#include "agent/thread_life.h"

#include <limits.h>

#include "agent/agent.h"
#include "agent/base/installed.h"
#include "agent/base/notes.h"
#include "agent/code/stack_bounds.h"
#include "agent/flush.h"
#include "agent/host/host_mask.h"
#include "agent/host/signal_stack.h"
#include "agent/samplers.h"

enum { REMEMBERED_ENDS = 256, LAST_PREALLOCATED_KEY = 31 };

static _Atomic uint32_t ended_tids[REMEMBERED_ENDS];
static _Atomic unsigned end_count;
static _Atomic uint64_t last_serial;
static pthread_key_t exit_key;

static void begin_sampling(void *argument) {
    struct thread *thread = argument;
    if (!lock_wait(&thread->track.lock, &(struct deadline){0}))
        return;
    host_thread_begin(&thread->host);
    track_begin(&thread->track, ++last_serial, thread->host.tid);
    samplers_begin(thread);
    if (thread->launch.origin == THREAD_FOUND) /* its past may be written, as the process's */
        samplers_skip_past(thread);
    thread->host.is_live = true; /* before the phase is read, so that no change of it is missed */
    size_t note_count = notes_count();
    samplers_follow_phase(thread);
    /* A thread that could not get its signals may never come to write why. */
    if (notes_count() != note_count && agent_is_sampling())
        flush_process_record();
    lock_release(&thread->track.lock);
}

static void stop_signals(struct thread *thread) {
    samplers_detach(thread);
    ended_tids[end_count++ % REMEMBERED_ENDS] = thread->host.tid;
    thread->host.is_live = false;
}

void thread_life_stop(struct thread *thread) {
    if (thread->host.is_live && agent_is_sampling())
        flush_ending_thread(thread);
    stop_signals(thread);
}

bool thread_life_has_just_ended(uint32_t tid) {
    for (size_t i = 0; i < REMEMBERED_ENDS; i++)
        if (ended_tids[i] == tid)
            return true;
    return false;
}

static void end_sampling(void *argument) {
    struct thread *thread = argument;
    if (lock_wait(&thread->track.lock, &(struct deadline){0})) {
        thread_life_stop(thread);
        lock_release(&thread->track.lock);
    } else {
        stop_signals(thread);
    }
}

signal_mask thread_life_leave(struct thread *thread, signal_mask mask) {
    agent_stack_call_blocked(end_sampling, thread);
    signal_stack_detach(&thread->host);
    mask = host_mask_as_seen(&thread->host.mask, mask);
    host_thread_self = NULL;
    agent_stack.bottom = NULL;
    thread_give_back(thread);
    return mask;
}

/* The value may be that of a second libc's key. */
static void on_thread_exit(void *value) {
    (void)value;
    struct thread *thread = thread_self();
    if (thread == NULL || thread->host.is_adopted)
        return;
    /* Ask for further rounds, so that the host's own destructors are sampled too. */
    if (++thread->exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1 &&
        pthread_setspecific(exit_key, thread) == 0)
        return;
    if (!agent_tracks_process())
        return;
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    sys_change_mask(SIG_SETMASK, thread_life_leave(thread, mask));
}

/* A libc from dlmopen counts its own keys up from 0, and keeps their values in the same place. So
 * this takes the last key for which glibc allocates nothing. */
static bool create_exit_key(void) {
    pthread_key_t lower[LAST_PREALLOCATED_KEY];
    size_t count = 0;
    int error;
    while ((error = pthread_key_create(&exit_key, on_thread_exit)) == 0 &&
           exit_key < LAST_PREALLOCATED_KEY && count < COUNT_OF(lower))
        lower[count++] = exit_key;
    while (count > 0)
        pthread_key_delete(lower[--count]);
    return error == 0;
}

struct thread *thread_life_init(void) {
    if (!create_exit_key())
        return NULL;
    return thread_take(&(struct thread_launch){0});
}

struct thread *thread_life_prepare(const struct thread_launch *launch) {
    if (!agent_tracks_process() || agent.phase == AGENT_OFF)
        return NULL;
    struct thread *thread = thread_take(launch);
    if (thread == NULL)
        NOTE_WARNING("Some threads are not sampled at all: there was no memory for them.");
    else if (host_thread_self != NULL)
        thread->host.mask = host_thread_self->mask;
    return thread;
}

static void let_walks_read_signal_stack(struct thread *thread) {
    stack_t stack = signal_stack_for_handlers(&thread->host);
    uintptr_t start = (uintptr_t)stack.ss_sp;
    track_set_signal_stack(&thread->track, (struct unwind_range){start, start + stack.ss_size});
}

void thread_life_enter(struct thread *thread, signal_mask mask, struct unwind_range stack) {
    agent_stack.bottom = thread_stack_bottom(thread);
    /* The handle of a thread that ends unseen is soon another's. */
    thread->host.handle = thread->host.is_adopted ? 0 : pthread_self();
    thread->exit_rounds = 0;
    thread->track.start_routine = thread->launch.routine;
    labels_clear(&thread->track.labels);
    track_set_stack(&thread->track, stack);
    signal_stack_attach(&thread->host);
    let_walks_read_signal_stack(thread);
    host_mask_adopt(&thread->host.mask, mask);
    host_thread_self = &thread->host;
    agent_stack_call_blocked(begin_sampling, thread);
}

void thread_life_begin(struct thread *thread) {
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    if (thread_self() != NULL) { /* It was found in another library's wrapper. */
        thread_give_back(thread);
    } else {
        pthread_setspecific(exit_key, thread);
        thread_life_enter(thread, mask, stack_bounds_of_caller(thread->launch.stack_size));
    }
    sys_change_mask(SIG_SETMASK, mask & ~AGENT_SIGNAL_BIT);
}

void thread_life_after_fork(void) {
    last_serial = 0;
    if (thread_self() != NULL)
        begin_sampling(thread_self());
}

long thread_life_change_signal_stack(struct host_thread *host, const stack_t *stack, stack_t *old) {
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    long error = signal_stack_change(host, stack, old);
    let_walks_read_signal_stack(thread_of(host));
    sys_change_mask(SIG_SETMASK, mask);
    return error;
}
