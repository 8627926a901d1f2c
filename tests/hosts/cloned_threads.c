/* Threads from clone() on 1 KiB of stack. They share the creator's thread-local storage, or have a
 * null or a wild pointer to it. They work and sleep, and many leave by a bare exit. One
 * sets a signal stack through libc. */
#include "clones.h"
#include "timers.h"

enum { STACK_SIZE = 1024, BRIEF_THREADS = 100 };

static int failed_sleeps;

BARE static int work_and_sleep(void *unused) {
    (void)unused;
    for (int i = 1; i <= 10; i++) {
        spin_bare(i * 4 * MS);
        if (bare_call(SYS_nanosleep, (long)&(struct timespec){.tv_nsec = 3000000}, 0) != 0)
            __atomic_fetch_add(&failed_sleeps, 1, __ATOMIC_RELAXED);
    }
    return 0;
}

BARE static int vanish(void *unused) {
    (void)unused;
    spin_bare(200);
    return (int)bare_call(SYS_exit, 0, 0);
}

static int use_signal_stack(void *unused) {
    (void)unused;
    static char memory[1 << 16];
    stack_t own = {.ss_sp = memory, .ss_size = sizeof memory}, old;
    MUST(sigaltstack(&own, &old) == 0 && old.ss_flags == SS_DISABLE);
    spin_bare(20 * MS);
    MUST(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &old) == 0 && old.ss_sp == memory);
    spin_bare(40 * MS);
    return 0;
}

static void start(int (*function)(void *), char *stack, int flags, void *storage, pid_t *tid) {
    MUST(clone(function, stack + STACK_SIZE, THREAD_FLAGS | flags, NULL, tid, storage, tid) > 0);
}

int main(void) {
    size_t page = (size_t)getpagesize();
    char *stack = map_guarded(page);
    pid_t tids[4];
    start(work_and_sleep, stack, 0, NULL, &tids[0]);
    start(work_and_sleep, map_guarded(page), CLONE_SETTLS, NULL, &tids[1]);
    start(work_and_sleep, map_guarded(page), CLONE_SETTLS, stack - page / 2, &tids[2]);
    start(use_signal_stack, map_guarded(16 * page) + 15 * page, 0, NULL, &tids[3]);
    errno = EDOM;
    spin_marker(200 * MS);
    CHECK(errno == EDOM, "errno became %d", errno);
    for (int i = 0; i < COUNT(tids); i++)
        join_clone(&tids[i]);
    CHECK(failed_sleeps == 0, "%d sleeps were interrupted", failed_sleeps);

    for (int i = 0; i < BRIEF_THREADS; i++) {
        start(vanish, stack, 0, NULL, &tids[0]);
        join_clone(&tids[0]);
    }
    int left = count_timers_and_events();
    CHECK(left < BRIEF_THREADS, "ended threads have left %d timers and events", left);
    return pass();
}
