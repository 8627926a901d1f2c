/* Becomes user 1, and then computes and faults for a second of CPU time. */
#include "tests/hosts/host.h"

enum { PAGES = 64, STEPS = 500000 };

__attribute__((noipa)) static void fault(volatile char *memory, size_t page) {
    madvise((void *)memory, PAGES * page, MADV_DONTNEED);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
}

__attribute__((noipa)) static void compute(void) {
    for (volatile int i = 0; i < STEPS; i++)
        continue;
}

int main(void) {
    size_t page = (size_t)getpagesize();
    char *memory = map_guarded(PAGES * page);
    while (clock() < CLOCKS_PER_SEC / 50) /* past the first sample, which opens an event anew */
        compute();
    MUST(setuid(1) == 0);
    while (clock() < CLOCKS_PER_SEC) {
        compute();
        fault(memory, page);
    }
}
