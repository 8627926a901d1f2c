/* deep_frames DEPTH [coroutine]: computes, makes system calls and sleeps once, under so many frames
 * of 4 KiB each. It prints how long that took and how long it slept, in nanoseconds. */
#include "tests/hosts/host.h"

#include <ucontext.h>

enum { FRAME_SIZE = 4096, ROUNDS = 200000, NAP_US = 300000, COROUTINE_STACK_SIZE = 16 << 20 };

static int depth;
static double slept_ns;

static double monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

__attribute__((noipa)) static void nap(void) {
    double start_ns = monotonic_ns();
    MUST(usleep(NAP_US) == 0);
    slept_ns = monotonic_ns() - start_ns;
}

__attribute__((noipa)) static int descend(int frames) {
    volatile char path[FRAME_SIZE];
    path[0] = (char)frames;
    if (frames > 0)
        return descend(frames - 1) + path[0];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 1000; i++)
            path[i] = (char)i;
        getppid();
        if (round == ROUNDS / 2)
            nap();
    }
    return 0;
}

static void run(void) {
    descend(depth);
}

int main(int argc, char **argv) {
    static ucontext_t back;
    static ucontext_t there;
    MUST(argc > 1);
    depth = atoi(argv[1]);
    double start_ns = monotonic_ns();
    if (argc > 2) {
        getcontext(&there);
        there.uc_stack.ss_sp = map_guarded(COROUTINE_STACK_SIZE);
        there.uc_stack.ss_size = COROUTINE_STACK_SIZE;
        there.uc_link = &back;
        makecontext(&there, run, 0);
        swapcontext(&back, &there);
    } else {
        run();
    }
    printf("%.0f %.0f\n", monotonic_ns() - start_ns, slept_ns);
}
