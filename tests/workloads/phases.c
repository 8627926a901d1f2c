// One thread alternates between user code, system calls and sleep. It prints the CPU time and
// the wall time that each really took, in nanoseconds.
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static int zero_fd;
static char block[1 << 20];

static double clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

KEEP static void in_user(void) {
    volatile unsigned long state = 1;
    for (int i = 0; i < 7000000; i++)
        state = state * 6364136223846793005UL + 1;
}

KEEP static void in_kernel(void) {
    for (int i = 0; i < 280; i++)
        if (read(zero_fd, block, sizeof block) <= 0)
            abort();
}

KEEP static void in_sleep(void) {
    if (poll(NULL, 0, 23) != 0) {
        perror("poll");
        exit(1);
    }
}

int main(void) {
    struct {
        const char *name;
        void (*run)(void);
        double cpu_ns, wall_ns;
    } phases[] = {
        {"in_user", in_user, 0, 0}, {"in_kernel", in_kernel, 0, 0}, {"in_sleep", in_sleep, 0, 0}};

    zero_fd = open("/dev/zero", O_RDONLY);
    for (int round = 0; round < 40; round++)
        for (int i = 0; i < 3; i++) {
            double cpu = clock_ns(CLOCK_THREAD_CPUTIME_ID), wall = clock_ns(CLOCK_MONOTONIC);
            phases[i].run();
            phases[i].cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu;
            phases[i].wall_ns += clock_ns(CLOCK_MONOTONIC) - wall;
        }
    for (int i = 0; i < 3; i++)
        printf("%s %.0f %.0f\n", phases[i].name, phases[i].cpu_ns, phases[i].wall_ns);
    return 0;
}
