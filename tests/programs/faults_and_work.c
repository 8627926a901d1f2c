/* Two threads that each fault in one function, compute in another and sleep in a third. For each
 * function it prints the page faults, CPU time and wall time that the kernel counted. */
#include "tests/hosts/host.h"

enum { THREADS = 2, ROUNDS = 4, PAGES = 12000, STEPS = 100000000, NAP_US = 60000 };

static pthread_mutex_t totals_mutex = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noipa)) static void fault(void) {
    size_t page = (size_t)getpagesize();
    volatile char *memory = map_guarded(PAGES * page);
    madvise((void *)memory, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
    /* At exit the kernel would free it after the last write, in time that no profile can hold. */
    MUST(munmap((void *)memory, PAGES * page) == 0);
}

__attribute__((noipa)) static void compute(void) {
    volatile unsigned long state = 1;
    for (int i = 0; i < STEPS; i++)
        state = state * 6364136223846793005UL + 1;
}

__attribute__((noipa)) static void nap(void) {
    MUST(usleep(NAP_US) == 0);
}

static struct phase {
    const char *name;
    void (*run)(void);
    double totals[3];
} phases[] = {{"fault", fault, {0}}, {"compute", compute, {0}}, {"nap", nap, {0}}};

static double read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void add_readings(struct phase *phase, int sign) {
    struct rusage usage;
    MUST(getrusage(RUSAGE_THREAD, &usage) == 0);
    double readings[] = {(double)(usage.ru_minflt + usage.ru_majflt),
                         read_clock(CLOCK_THREAD_CPUTIME_ID), read_clock(CLOCK_MONOTONIC)};
    pthread_mutex_lock(&totals_mutex);
    for (int i = 0; i < 3; i++)
        phase->totals[i] += sign * readings[i];
    pthread_mutex_unlock(&totals_mutex);
}

static void *work(void *unused) {
    for (struct phase *phase = phases; phase < phases + 3; phase++) {
        add_readings(phase, -1);
        for (int round = 0; round < ROUNDS; round++)
            phase->run();
        add_readings(phase, 1);
    }
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        MUST(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (struct phase *phase = phases; phase < phases + 3; phase++)
        printf("%s %.0f %.0f %.0f\n", phase->name, phase->totals[0], phase->totals[1],
               phase->totals[2]);
    return 0;
}
