/* Threads without libc's help, for the programs that start them. */
#ifndef HOSTS_CLONES_H
#define HOSTS_CLONES_H

#include "host.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>

enum {
    THREAD_FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                   CLONE_SYSVSEM | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID,
};

/* What such a thread runs must not touch thread-local storage. */
#define BARE __attribute__((noinline, noclone, optimize("no-stack-protector"), unused))

static inline __attribute__((always_inline)) long bare_call(long number, long first, long second) {
#ifdef __x86_64__
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1) : "memory");
    return x0;
#endif
}

/* Spins until the thread's CPU clock shows `us`, and returns what it shows. */

BARE static long spin_bare(long us) {
    struct timespec now = {0};
    uint64_t x = 1;
    while (now.tv_sec * 1000000 + now.tv_nsec / 1000 < us) {
        for (int i = 0; i < 80000; i++) {
            x = x * 6364136223846793005u + 1;
            __asm__ volatile("" : "+r"(x));
        }
        bare_call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, (long)&now);
    }
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline void join_clone(pid_t *tid) {
    for (pid_t seen; (seen = __atomic_load_n(tid, __ATOMIC_ACQUIRE)) != 0;)
        syscall(SYS_futex, tid, FUTEX_WAIT, seen, NULL);
}

#endif
