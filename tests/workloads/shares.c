// Three threads burn CPU time in a known ratio and print what each really used, in nanoseconds.
// Usage: shares [SECONDS]
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noipa))

static double total_ns = 2e9;

static double thread_cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

KEEP static void burn(double ns) {
    volatile unsigned long state = 1;
    while (thread_cpu_ns() < ns)
        for (int i = 0; i < 400000; i++)
            state = state * 6364136223846793005UL + 1;
}

#define SHARE(name, fraction)                        \
    KEEP static void *name(void *unused) {           \
        burn(total_ns *(fraction));                  \
        printf("%s %.0f\n", #name, thread_cpu_ns()); \
        return unused;                               \
    }

SHARE(share_50, 0.5)
SHARE(share_30, 0.3)
SHARE(share_20, 0.2)

int main(int argc, char **argv) {
    if (argc > 1)
        total_ns = atof(argv[1]) * 1e9;
    pthread_t second, third;
    pthread_create(&second, NULL, share_30, NULL);
    pthread_create(&third, NULL, share_20, NULL);
    share_50(NULL);
    pthread_join(second, NULL);
    pthread_join(third, NULL);
    return 0;
}
