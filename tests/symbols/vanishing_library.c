/* A library whose function ENTRY spends 50 ms in an exported function, by way of a static one. */
#include <time.h>

volatile unsigned long sink;

__attribute__((noinline)) void exported_leaf(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
        for (int i = 0; i < 100000; i++)
            sink++;
}

__attribute__((noinline)) static void private_step(void) {
    exported_leaf();
    sink++;
}

void ENTRY(void) {
    private_step();
    sink++;
}
