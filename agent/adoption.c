#include "agent/adoption.h"

#include "agent/agent.h"
#include "agent/base/installed.h"
#include "agent/base/spare_tls.h"
#include "agent/code/stack_bounds.h"
#include "agent/host/host_mask.h"
#include "agent/thread_life.h"

enum { LEAST_COUNT_TO_REAP = 8 };

static struct {
    _Atomic size_t count;
    _Atomic size_t clone_count;
    _Atomic size_t count_after_reaping;
} adopted;

/* A timer on a thread's clock stays with that thread, whoever gets its tid next. */
static bool has_ended(const struct thread *thread) {
    return timer_has_lost_thread(&thread->life_timer, thread->host.tid);
}

/* By the thread itself, with all signals blocked. */
static void take_in(struct thread *thread, signal_mask mask, struct unwind_range stack) {
    thread_life_enter(thread, mask, stack);
    timer_start(&thread->life_timer, thread->host.tid, (struct signal_origin){CAUSE_POLL, 0}, 0, 0);
    adopted.count++;
    adopted.clone_count += thread->launch.origin == THREAD_CLONED;
    thread->awaits_reaping = true;
}

static void strike_off(struct thread *thread) {
    thread->awaits_reaping = false;
    timer_remove(&thread->life_timer);
    adopted.count--;
    adopted.clone_count -= thread->launch.origin == THREAD_CLONED;
}

void adoption_reap(void) {
    if (adopted.count == 0)
        return;
    for (struct host_thread *host = host_thread_first(); host != NULL; host = host->next) {
        struct thread *thread = thread_of(host);
        if (!thread->awaits_reaping || !lock_try(&thread->track.lock))
            continue;
        bool is_gone = thread->awaits_reaping && has_ended(thread);
        if (is_gone) {
            thread->track.is_gone = true;
            thread_life_stop(thread);
            strike_off(thread);
        }
        lock_release(&thread->track.lock);
        if (is_gone)
            thread_give_back(thread);
    }
    adopted.count_after_reaping = adopted.count;
}

static void reap(void *unused) {
    (void)unused;
    adoption_reap();
}

/* At each doubling, so that starting many threads takes linear time. */
static bool is_time_to_reap(void) {
    return adopted.count >= 2 * adopted.count_after_reaping + LEAST_COUNT_TO_REAP;
}

void adoption_make_room(void) {
    if (is_time_to_reap() && agent_tracks_process())
        agent_stack_call_or_borrow(reap, NULL);
}

void adoption_begin(struct thread *thread) {
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    if (thread_self() != NULL) /* It was found in another library's wrapper. */
        thread_give_back(thread);
    else
        take_in(thread, mask, stack_bounds_of_caller(thread->launch.stack_size));
    sys_change_mask(SIG_SETMASK, mask & ~AGENT_SIGNAL_BIT);
}

void adoption_end(void) {
    struct thread *thread = thread_self();
    if (!agent_tracks_process())
        return;
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    if (lock_wait(&thread->track.lock, &(struct deadline){0})) {
        if (thread->awaits_reaping)
            strike_off(thread);
        lock_release(&thread->track.lock);
        mask = thread_life_leave(thread, mask);
    }
    sys_change_mask(SIG_SETMASK, mask);
}

void adoption_begin_at_signal(ucontext_t *context) {
    struct thread *thread = thread_life_prepare(
        &(struct thread_launch){.stack_size = THREAD_UNKNOWN_STACK_SIZE, .origin = THREAD_FOUND});
    if (thread == NULL)
        return;
    take_in(thread, host_mask_from_set(&context->uc_sigmask), (struct unwind_range){0});
    /* The return from a handler puts back the signal stack that its context names. */
    if (context->uc_stack.ss_size == 0)
        context->uc_stack = (stack_t){.ss_sp = agent_stack.bottom, .ss_size = AGENT_STACK_SIZE};
}

struct thread *adoption_prepare_clone(int (*function)(void *), void *argument) {
    if (!agent_tracks_process() || agent.phase == AGENT_OFF)
        return NULL;
    struct thread *thread = thread_take(
        &(struct thread_launch){function, argument, THREAD_UNKNOWN_STACK_SIZE, THREAD_CLONED});
    if (thread == NULL)
        return NULL;
    if (thread->spare_tls == 0)
        thread->spare_tls = spare_tls_make();
    if (thread->spare_tls != 0)
        return thread;
    thread_give_back(thread);
    return NULL;
}

struct clone_call {
    struct thread *thread;
    void (*function)(void *);
    void *argument;
    bool has_run;
};

static void call_with_storage(void *argument) {
    const struct clone_call *call = argument;
    agent_stack.bottom = thread_stack_bottom(call->thread);
    agent_stack.is_in_use = true;
    call->function(call->argument);
}

WITHOUT_TLS static void call_on_stack(void *argument) {
    struct clone_call *call = argument;
    call->has_run = spare_tls_call(call->thread->spare_tls, call_with_storage, call);
}

WITHOUT_TLS bool adoption_call_in_clone(struct thread *thread, void (*function)(void *),
                                        void *argument) {
    struct clone_call call = {thread, function, argument, false};
    char *bottom = thread_stack_bottom(thread);
    if ((uintptr_t)__builtin_frame_address(0) - (uintptr_t)bottom < AGENT_STACK_SIZE)
        call_on_stack(&call);
    else
        arch_call_on_stack(&call, call_on_stack, bottom + AGENT_STACK_SIZE);
    return call.has_run;
}

static void begin_clone(void *thread) {
    take_in(thread, 0, (struct unwind_range){0});
    if (is_time_to_reap())
        adoption_reap();
}

static void end_clone(void *argument) {
    struct thread *thread = argument;
    if (!agent_tracks_process() || !lock_wait(&thread->track.lock, &(struct deadline){0}))
        return;
    thread_life_stop(thread);
    lock_release(&thread->track.lock);
}

WITHOUT_TLS static void set_mask(signal_mask mask, signal_mask *old) {
    SYS(SYS_rt_sigprocmask, SIG_SETMASK, &mask, old, sizeof mask);
}

/* The thread runs on its block until it is gone, so that is left to adoption_reap. */
WITHOUT_TLS int adoption_run_clone(void *block) {
    struct thread *thread = block;
    int (*function)(void *) = thread->launch.routine;
    signal_mask mask = 0;
    set_mask(~(signal_mask)0, &mask);
    bool is_adopted = adoption_call_in_clone(thread, begin_clone, thread);
    set_mask(mask, NULL);
    int status = function(thread->launch.argument);
    set_mask(~(signal_mask)0, NULL);
    if (is_adopted)
        adoption_call_in_clone(thread, end_clone, thread);
    return status;
}

WITHOUT_TLS struct thread *adoption_find_clone(void) {
    if (adopted.clone_count == 0)
        return NULL;
    uint32_t tid = (uint32_t)SYS(SYS_gettid);
    FOR_EACH_THREAD(thread) {
        if (thread->host.tid == tid && thread->launch.origin == THREAD_CLONED && !has_ended(thread))
            return thread;
    }
    return NULL;
}

long adoption_change_clone_stack(const struct thread *thread, const stack_t *stack, stack_t *old) {
    stack_t agents = {.ss_sp = thread_stack_bottom(thread), .ss_size = AGENT_STACK_SIZE};
    stack_t before = {0};
    bool disables = stack != NULL && stack->ss_flags == SS_DISABLE;
    long error = SYS(SYS_sigaltstack, disables ? &agents : stack, &before);
    if (error == 0 && old != NULL)
        *old = before.ss_sp == agents.ss_sp ? (stack_t){.ss_flags = SS_DISABLE} : before;
    return error;
}

/* Timers are not inherited. The caller is the child's first thread, so its block can stay. */
void adoption_after_fork(void) {
    adopted.count = adopted.clone_count = adopted.count_after_reaping = 0;
    for (struct host_thread *host = host_thread_first(); host != NULL; host = host->next) {
        thread_of(host)->awaits_reaping = false;
        thread_of(host)->life_timer = (struct timer){0};
    }
}
