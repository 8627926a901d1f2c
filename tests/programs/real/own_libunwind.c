/* Walks its own stack with libunwind, over and over, and also from its own SIGPROF handler, as a
 * program with a built-in profiler does. It uses the same library as the agent, which has locks. */
#include "branching_frame.h"

#include <libunwind.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

enum { DEPTH = 12, WALKS = 6000, TICKS = 10, TICK_US = 4000 };

static volatile sig_atomic_t ticks;
static volatile sig_atomic_t broken_walks;

__attribute__((noinline)) static int count_frames(void) {
    unw_context_t context;
    unw_cursor_t cursor;
    unw_getcontext(&context);
    unw_init_local(&cursor, &context);
    int count = 0;
    while (unw_step(&cursor) > 0)
        count++;
    return count;
}

static void on_tick(int number) {
    (void)number;
    broken_walks += count_frames() < DEPTH;
    ticks++;
}

static long walk_often(void) {
    long frames = 0;
    for (int i = 0; i < WALKS; i++)
        frames += count_frames();
    struct timeval tick = {.tv_usec = TICK_US};
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_tick}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){tick, tick}, NULL);
    while (ticks < TICKS)
        continue;
    signal(SIGPROF, SIG_IGN);
    return frames;
}

__attribute__((noinline)) static long descend(int depth) {
    volatile long frames = depth > 0 ? descend(depth - 1) : walk_often();
    return frames;
}

static void work(void) {
    long frames = descend(DEPTH);
    printf("%ld frames, %d broken walks\n", frames, (int)broken_walks);
}

int main(void) {
    branching_frame(work);
    return 0;
}
