#include "agent/futex_locks.h"

#include <errno.h>
#include <linux/futex.h>
#include <unistd.h>

#include "agent/base/agent_stack.h"
#include "agent/base/next.h"
#include "agent/code/modules.h"
#include "agent/lock_calls.h"
#include "agent/runtimes/rust_locks.h"
#include "agent/thread.h"

enum { WORD, OPERATION, VALUE, TIMEOUT, SECOND_WORD, BITSET };

struct futex_request {
    struct lock_request base;
    const long *arguments;
    int *error; /* of the last call, or 0 */
};

static long call(const long *arguments, long timeout) {
    return NEXT(syscall)(SYS_futex, arguments[WORD], arguments[OPERATION], arguments[VALUE],
                         timeout, arguments[SECOND_WORD], arguments[BITSET]);
}

/* Rust tries the lock after any other result, and comes back if it is taken again. */
static int take(const struct lock_request *base, const struct timespec *end) {
    const struct futex_request *request = (const struct futex_request *)base;
    *request->error = call(request->arguments, (long)end) == 0 ? 0 : errno;
    return *request->error == ETIMEDOUT ? ETIMEDOUT : 0;
}

static const struct lock_method exclusive = {FORMAT_LOCK_FUTEX, .take = take};
static const struct lock_method shared = {FORMAT_LOCK_FUTEX, .is_shared = true, .take = take};

static long wait_for(struct rust_lock lock, const long *arguments) {
    int saved_errno = errno;
    int error = 0;
    struct futex_request request = {
        {lock.is_for_reading ? &shared : &exclusive, (void *)lock.state, .clock = CLOCK_MONOTONIC},
        arguments,
        &error,
    };
    lock_calls_wait(&request.base);
    errno = error != 0 ? error : saved_errno;
    return error != 0 ? -1 : 0;
}

static bool is_contended_futex(const uint32_t *word) {
    const struct contention *contention = contention_find(word);
    return contention != NULL && contention_kind(contention) == FORMAT_LOCK_FUTEX;
}

/* The writers of an RwLock are woken through its second word. */
static long wake(const long *arguments, void *caller) {
    const uint32_t *word = (const uint32_t *)arguments[WORD];
    if (!is_contended_futex(word) && !is_contended_futex(--word))
        return call(arguments, arguments[TIMEOUT]);
    struct lock_release release;
    lock_calls_begin_release(&release, word, (struct release_site){.caller = caller});
    long result = call(arguments, arguments[TIMEOUT]);
    lock_calls_end_release(&release);
    return result;
}

struct caller_search {
    struct arch_registers registers;
    uintptr_t inner;
    uintptr_t outer;
};

/* On x86-64, a call leaves its return address just below the caller's stack pointer. */
static void search_callers(void *argument) {
    enum { DEPTH = 8 }; /* the agent's own frames, and two more */
    struct caller_search *search = argument;
    const struct unwind_space *space = &thread_self()->track.space;
    unwind_frame frames[DEPTH];
    uintptr_t stack_pointers[DEPTH];
    ucontext_t context;
    arch_make_context(&search->registers, &context);
    size_t depth = unwind_walk_placing(space, &context, frames, stack_pointers, DEPTH).depth;
    modules_end_walk();
    uintptr_t address = 0;
    for (size_t i = 1; i < depth && search->outer == 0; i++) {
        bool follows_inner = address == search->inner;
        if (stack_pointers[0] < space->stacks[0].start || stack_pointers[i] <= stack_pointers[0] ||
            stack_pointers[i] > space->stacks[0].end)
            return;
        address = ((const uintptr_t *)stack_pointers[i])[-1];
        search->outer = follows_inner ? address : 0;
    }
}

static __attribute__((noinline)) uintptr_t caller_of(const void *caller) {
    struct caller_search search = {.inner = (uintptr_t)caller};
    if (ARCH_ELF_MACHINE != EM_X86_64 || thread_self() == NULL || agent_stack.is_in_use)
        return 0;
    ARCH_CAPTURE_REGISTERS(&search.registers);
    agent_stack_call(search_callers, &search);
    return search.outer;
}

long futex_locks_call(const long *arguments, void *caller) {
    int operation = (int)arguments[OPERATION];
    if (operation == FUTEX_WAKE_PRIVATE)
        return wake(arguments, caller);
    if (operation == FUTEX_WAIT_BITSET_PRIVATE && arguments[TIMEOUT] == 0) {
        struct rust_lock lock = rust_lock_waited_for((const uint32_t *)arguments[WORD],
                                                     (uint32_t)arguments[VALUE], caller, caller_of);
        if (lock.state != NULL)
            return wait_for(lock, arguments);
    }
    return call(arguments, arguments[TIMEOUT]);
}
