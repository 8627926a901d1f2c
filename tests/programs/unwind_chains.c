/* Spends its time at the end of known call chains.
 * Usage: unwind_chains MILLISECONDS chain|thread|signal|altstack|vdso|coroutine|DEPTH... */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#ifdef __clang__
#define FUNCTION __attribute__((noinline))
#else
#define FUNCTION __attribute__((noipa))
#endif
/* Keeps a call from becoming a jump, which would leave no frame. */
#define CALL(call)            \
    do {                      \
        call;                 \
        __asm__ volatile(""); \
    } while (0)

static long milliseconds;
static volatile long sink;
static char side_stack[1 << 18];

FUNCTION void burn(void) {
    /* A local on the stack makes compilers give this leaf a frame pointer when asked to. */
    for (volatile long i = 0; i < 100000; i++)
        sink = i;
}

FUNCTION void read_clock(void) {
    struct timespec now;
    for (int i = 0; i < 10000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

FUNCTION void repeat(void (*work)(void)) {
    clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
    while (clock() < end)
        work();
}

FUNCTION void realigned(size_t size) {
    _Alignas(64) volatile char aligned[64];
    volatile char *bytes = alloca(size);
    bytes[0] = aligned[0] = 1;
    repeat(burn);
    sink = bytes[0] + aligned[0];
}

FUNCTION void large_frame(void) {
    volatile char bytes[20000];
    bytes[0] = 24;
    CALL(realigned(bytes[0]));
}

FUNCTION void outer(void) {
    CALL(large_frame());
}

FUNCTION void recurse(long depth) {
    CALL(depth > 1 ? recurse(depth - 1) : repeat(burn));
}

FUNCTION void *thread_routine(void *unused) {
    CALL(outer());
    return unused;
}

FUNCTION void handler(int number) {
    (void)number;
    CALL(outer()); /* NOLINT(bugprone-signal-handler): the signal is raised synchronously */
}

FUNCTION void interrupted(int flags) {
    sigaltstack(&(stack_t){.ss_sp = side_stack, .ss_size = sizeof side_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    CALL(raise(SIGUSR1));
}

FUNCTION void run_coroutine(void) {
    ucontext_t scheduler;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = side_stack, .ss_size = sizeof side_stack};
    context.uc_link = &scheduler;
    makecontext(&context, outer, 0);
    swapcontext(&scheduler, &context);
}

int main(int argc, char **argv) {
    for (int i = 2; i < argc; i++) {
        pthread_t thread;
        milliseconds = atol(argv[1]);
        if (strcmp(argv[i], "chain") == 0)
            outer();
        else if (strcmp(argv[i], "signal") == 0)
            interrupted(0);
        else if (strcmp(argv[i], "altstack") == 0)
            interrupted(SA_ONSTACK);
        else if (strcmp(argv[i], "vdso") == 0)
            repeat(read_clock);
        else if (strcmp(argv[i], "coroutine") == 0)
            run_coroutine();
        else if (strcmp(argv[i], "thread") != 0)
            recurse(atol(argv[i]));
        else if (pthread_create(&thread, NULL, thread_routine, NULL) == 0)
            pthread_join(thread, NULL);
    }
    return 0;
}
