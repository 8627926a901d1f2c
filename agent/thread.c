#include "agent/thread.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "agent/agent.h"
#include "agent/code/stack_bounds.h"
#include "agent/host/signal_stack.h"
#include "agent/recorder/drain.h"
#include "agent/recorder/sampler.h"

enum { MAX_WARM_BLOCKS = 64 };

__thread struct thread *thread_self;

static struct {
    struct thread *_Atomic first;
    pthread_mutex_t pool_mutex; /* never taken in a signal handler */
    struct thread *first_free;
    size_t free_count;
    _Atomic size_t taken_count;
    _Atomic uint64_t last_serial;
    pthread_key_t exit_key;
} threads = {.pool_mutex = PTHREAD_MUTEX_INITIALIZER};

struct thread *thread_first(void) {
    return threads.first;
}

struct thread *thread_of_host(void) {
    struct thread *thread = thread_self;
    return thread != NULL && !thread->is_in_agent && agent_is_at_home() ? thread : NULL;
}

size_t thread_count(void) {
    return threads.taken_count;
}

void thread_call_on_stack(void (*function)(void *), void *argument) {
    struct thread *thread = thread_self;
    int saved_errno = errno;
    if (thread == NULL || thread->is_in_agent) {
        function(argument);
    } else {
        thread->is_in_agent = true;
        uintptr_t here = (uintptr_t)__builtin_frame_address(0);
        if (here - (uintptr_t)thread_stack_bottom(thread) < THREAD_STACK_SIZE)
            function(argument);
        else
            arch_call_on_stack(argument, function, thread);
        thread->is_in_agent = false;
    }
    errno = saved_errno;
}

void thread_call(void (*function)(void *), void *argument) {
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    thread_call_on_stack(function, argument);
    sys_change_mask(SIG_SETMASK, mask);
}

/* A guard page, the stack, then the block. */
static struct thread *map_block(void) {
    char *memory = sys_map(sys_page_size() + THREAD_STACK_SIZE + sizeof(struct thread));
    if (memory == NULL)
        return NULL;
    SYS(SYS_mprotect, memory, sys_page_size(), PROT_NONE);
    struct thread *thread = (struct thread *)(memory + sys_page_size() + THREAD_STACK_SIZE);
    thread->next = threads.first;
    while (!atomic_compare_exchange_weak(&threads.first, &thread->next, thread))
        continue;
    return thread;
}

struct thread *thread_take(const struct thread_launch *launch) {
    pthread_mutex_lock(&threads.pool_mutex);
    struct thread *thread = threads.first_free;
    if (thread != NULL) {
        threads.first_free = thread->next_free;
        threads.free_count--;
    }
    pthread_mutex_unlock(&threads.pool_mutex);
    if (thread == NULL && (thread = map_block()) == NULL)
        return NULL;
    threads.taken_count++;
    thread->launch = *launch;
    thread->mask = thread_self != NULL ? thread_self->mask : (struct host_mask){0};
    return thread;
}

static void add_to_pool(struct thread *thread) {
    thread->next_free = threads.first_free;
    threads.first_free = thread;
    threads.free_count++;
}

void thread_give_back(struct thread *thread) {
    if (threads.free_count >= MAX_WARM_BLOCKS) {
        size_t page = sys_page_size();
        SYS(SYS_madvise, thread_stack_bottom(thread), THREAD_STACK_SIZE, MADV_DONTNEED);
        SYS(SYS_madvise, (char *)thread + page, (sizeof *thread - 1) / page * page, MADV_DONTNEED);
    }
    pthread_mutex_lock(&threads.pool_mutex);
    add_to_pool(thread);
    pthread_mutex_unlock(&threads.pool_mutex);
    threads.taken_count--;
}

static void begin_life(void *argument) {
    struct thread *thread = argument;
    if (!lock_wait(&thread->lock, &(struct patience){0}))
        return;
    thread->identity = (struct writer_thread){
        .serial = ++threads.last_serial,
        .tid = (uint32_t)SYS(SYS_gettid),
    };
    SYS(SYS_prctl, PR_GET_NAME, thread->identity.name);
    thread->wait = (struct wait_state){0};
    thread->pending.state = PENDING_EMPTY;
    buffer_clear(&thread->buffer);
    thread->is_live = true; /* before the phase is read, so that no change of it is missed */
    ledger_open(thread);
    clock_attach(thread);
    lock_release(&thread->lock);
}

static void end_life(void *argument) {
    struct thread *thread = argument;
    bool is_locked = lock_wait(&thread->lock, &(struct patience){0});
    if (is_locked && agent.phase == AGENT_SAMPLING && !agent.is_ending) {
        thread->ledger.is_closing = true;
        drain_ending_thread(thread);
    }
    clock_detach(thread);
    thread->is_live = false;
    if (is_locked)
        lock_release(&thread->lock);
}

static void on_thread_exit(void *argument) {
    struct thread *thread = argument;
    /* Ask for further rounds, so that the host's own destructors are sampled too. */
    if (++thread->exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1 &&
        pthread_setspecific(threads.exit_key, thread) == 0)
        return;
    if (!agent_is_at_home())
        return;
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    thread_call_on_stack(end_life, thread);
    signal_stack_detach(thread);
    mask = host_mask_as_seen(&thread->mask, mask);
    thread_self = NULL;
    thread_give_back(thread);
    sys_change_mask(SIG_SETMASK, mask);
}

bool thread_init(void) {
    return pthread_key_create(&threads.exit_key, on_thread_exit) == 0;
}

void thread_attach(struct thread *thread) {
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    thread->handle = pthread_self();
    thread->exit_rounds = 0;
    labels_clear(&thread->labels);
    sampler_init_space(&thread->space, stack_bounds_of_caller(thread->launch.stack_size));
    signal_stack_attach(thread);
    host_mask_adopt(&thread->mask, mask);
    pthread_setspecific(threads.exit_key, thread);
    thread_self = thread;
    thread_call_on_stack(begin_life, thread);
    sys_change_mask(SIG_SETMASK, mask & ~AGENT_SIGNAL_BIT);
}

void thread_forget_others(void) {
    threads.pool_mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    threads.first_free = NULL;
    threads.free_count = 0;
    threads.taken_count = 1;
    threads.last_serial = 0;
    for (struct thread *thread = threads.first; thread != NULL; thread = thread->next) {
        thread->is_live = false;
        thread->nudges_under_way = 0;
        lock_release(&thread->lock);
        if (thread != thread_self)
            add_to_pool(thread);
    }
}

/* The child has none of the parent's timers and none of its perf mappings. */
void thread_after_fork(void) {
    if (thread_self != NULL)
        begin_life(thread_self);
}
