/* Faults 30,000 times in one function and 10,000 times in another, and prints getrusage's count. */
#include "tests/hosts/host.h"

static inline __attribute__((always_inline)) void touch_pages(size_t count) {
    size_t page = (size_t)getpagesize();
    volatile char *memory = map_guarded(count * page);
    madvise((void *)memory, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        memory[i * page] = 1;
}

__attribute__((noinline)) static void fault_often(void) {
    touch_pages(30000);
}

__attribute__((noinline)) static void fault_seldom(void) {
    touch_pages(10000);
}

int main(void) {
    fault_often();
    fault_seldom();
    struct rusage usage;
    MUST(getrusage(RUSAGE_SELF, &usage) == 0);
    printf("%ld\n", usage.ru_minflt + usage.ru_majflt);
    return 0;
}
