/* Walks stacks of a known shape. Builds for every architecture and libc. */
#include "tests/unit/check.h"
#include "tests/unit/unwind_space.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline)) static
/* Notes the caller's frame as one that the walk must find, and keeps the call out of tail place. */
#define VISIT(call)                                                          \
    do {                                                                     \
        expected[expected_count++] = (uintptr_t)__builtin_return_address(0); \
        call;                                                                \
        __asm__ volatile("");                                                \
    } while (0)

enum { CAPACITY = 2048, SIDE_STACK_SIZE = 1 << 17 };

static struct unwind_space space;
static unwind_frame frames[CAPACITY];
static struct unwind_result result;
static size_t capacity;
static uintptr_t expected[2 * CAPACITY];
static size_t expected_count;
static uintptr_t resume_distance;

static void on_trap(int number, siginfo_t *info, void *argument) {
    (void)number, (void)info;
    ucontext_t *context = argument;
    result = unwind_walk(&space, context, frames, capacity);
#ifdef __aarch64__
    context->uc_mcontext.pc += resume_distance;
#else
    context->uc_mcontext.gregs[REG_RIP] += (greg_t)resume_distance;
#endif
}

/* Raises SIGILL right here, and not somewhere inside libc. */
static inline __attribute__((always_inline)) void trap(void) {
#ifdef __aarch64__
    resume_distance = 4;
    __asm__ volatile("udf #0" ::: "memory");
#else
    resume_distance = 2;
    __asm__ volatile("ud2" ::: "memory");
#endif
}

FUNCTION void sample(void) {
    VISIT(trap());
}

FUNCTION void descend(int levels) {
    VISIT(levels > 0 ? descend(levels - 1) : sample());
}

static void begin(void) {
    test_space_init(test_space_mode());
    expected_count = 0;
    capacity = CAPACITY;
}

/* Every expected frame was found, in order, with at most `others` among and around them. */
static bool found_all(size_t others) {
    size_t missing = expected_count;
    for (size_t i = 0; i < result.depth && missing > 0; i++)
        missing -= test_space_address(frames[i]) == expected[missing - 1];
    if (missing == 0 && result.stop == UNWIND_STOP_COMPLETE &&
        result.depth <= expected_count + others)
        return true;
    fprintf(stderr, "stop %d, %zu missing:", result.stop, missing);
    for (size_t i = 0; i < result.depth; i++)
        fprintf(stderr, " %llx", (unsigned long long)frames[i]);
    return false;
}

static size_t count_exact_frames(void) {
    size_t count = 0;
    for (size_t i = 0; i < result.depth; i++)
        count += (frames[i] & UNWIND_FRAME_EXACT) != 0;
    return count;
}

FUNCTION void deep_stack_is_complete_or_marked(void) {
    begin();
    descend(1024);
    CHECK(found_all(6));
    size_t depth = result.depth;
    for (size_t room = depth - 3; room <= depth; room++) {
        begin();
        capacity = room;
        frames[room] = 0;
        descend(1024);
        CHECK(result.depth == room && frames[room] == 0);
        CHECK(result.stop == (room == depth ? UNWIND_STOP_COMPLETE : UNWIND_STOP_TOO_DEEP));
    }
}

FUNCTION void warm_walk_makes_no_system_call(void) {
    for (volatile int round = 0; round < 2; round++) {
        begin();
        test_space_reads = 0;
        descend(20);
    }
    CHECK(found_all(6) && test_space_reads == 0);
}

static void *thread_routine(void *unused) {
    space = test_space();
    VISIT(descend(3));
    return unused;
}

FUNCTION void thread_ends_at_its_entry(void) {
    begin();
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, thread_routine, NULL) == 0);
    pthread_join(thread, NULL);
    space = test_space();
    CHECK(found_all(2));
}

static void on_user_signal(int number) {
    (void)number;
    VISIT(descend(2));
}

FUNCTION void raise_user_signal(void) {
    VISIT(raise(SIGUSR1));
}

static void *map_side_stack(void) {
    void *stack =
        mmap(NULL, SIDE_STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(stack != MAP_FAILED);
    return stack;
}

FUNCTION void signal_frame_is_crossed(int flags) {
    begin();
    stack_t stack = {.ss_sp = map_side_stack(), .ss_size = SIDE_STACK_SIZE};
    CHECK(sigaltstack(&stack, NULL) == 0);
    space.stacks[1].start = (uintptr_t)stack.ss_sp;
    space.stacks[1].end = (uintptr_t)stack.ss_sp + stack.ss_size;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_user_signal, .sa_flags = flags}, NULL);
    raise_user_signal();
    /* The leaf, the trampoline and the interrupted frame. */
    CHECK(found_all(10) && count_exact_frames() == 3);
}

#ifdef __GLIBC__
static void coroutine(void) {
    VISIT(descend(200));
}

FUNCTION void coroutine_is_read_in_windows(void) {
    static ucontext_t scheduler;
    static ucontext_t context;
    for (volatile int round = 0; round < 2; round++) {
        begin();
        getcontext(&context);
        context.uc_stack = (stack_t){.ss_sp = map_side_stack(), .ss_size = SIDE_STACK_SIZE};
        context.uc_link = &scheduler;
        makecontext(&context, coroutine, 0);
        test_space_reads = 0;
        swapcontext(&scheduler, &context);
        CHECK(found_all(1));
    }
    CHECK(test_space_reads >= 1 && test_space_reads <= 4);
}
#endif

static bool constructor_was_complete;

__attribute__((constructor)) static void walk_before_main(void) {
    int lowest = dup(0);
    close(lowest);
    begin();
    CHECK(fcntl(lowest, F_GETFD) < 0 && dlerror() == NULL);
    space = test_space();
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    descend(1);
    constructor_was_complete = found_all(6);
}

int main(void) {
    CHECK(constructor_was_complete);
    deep_stack_is_complete_or_marked();
    warm_walk_makes_no_system_call();
    signal_frame_is_crossed(0);
    signal_frame_is_crossed(SA_ONSTACK);
#ifdef __GLIBC__
    coroutine_is_read_in_windows();
#endif
    thread_ends_at_its_entry();
    return 0;
}
