/* Runs many threads that each live far less than a sampling period. Prints, in ns, the time in
 * spin_marker and the process's CPU time; then the growth of its address space in KiB, and how
 * many ticks came while a thread spun. */
#include "tests/hosts/host.h"

#include <malloc.h>

static long ticks_seen;

static void *brief_work(void *argument) {
    int64_t start_us = clock_us(CLOCK_MONOTONIC);
    int64_t tick_us = clock_us(CLOCK_MONOTONIC_COARSE);
    spin_marker(1);
    /* One that was preempted may have been away for the tick. */
    if (clock_us(CLOCK_MONOTONIC_COARSE) != tick_us && clock_us(CLOCK_MONOTONIC) - start_us < 500)
        __atomic_fetch_add(&ticks_seen, 1, __ATOMIC_RELAXED);
    return argument;
}

static long address_space_kib(void) {
    char text[64] = "";
    int fd = open("/proc/self/statm", O_RDONLY);
    MUST(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    return strtol(text, NULL, 10) * (getpagesize() / 1024);
}

int main(void) {
    MUST(mallopt(M_ARENA_MAX, 1));
    long size_kib = 0;
    for (int batch = 0; batch < 2500; batch++) {
        run_threads(4, brief_work);
        if (batch == 500)
            size_kib = address_space_kib();
    }
    struct rusage usage;
    MUST(getrusage(RUSAGE_SELF, &usage) == 0);
    long cpu_us = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
                  usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
    printf("%ld %ld %ld %ld\n", host_spun_us * 1000, cpu_us * 1000, address_space_kib() - size_kib,
           ticks_seen);
    return 0;
}
