/* The pause workload, with a second line of output: the sum of its pauses in ns, for the mean. */
#include "tests/workloads/pause.c" /* NOLINT(bugprone-suspicious-include) */

/* A longer pause is another program's turn on the CPU. */
#define LONGEST_PAUSE_NS 1e6

static double start_ns;
static uint64_t start_cycle;

__attribute__((constructor)) static void note_start(void) {
    start_ns = wall_ns();
    start_cycle = __rdtsc();
}

__attribute__((destructor)) static void print_total(void) {
    double ns_per_cycle = (wall_ns() - start_ns) / (double)(__rdtsc() - start_cycle);
    double total_ns = 0;
    for (size_t i = 0; i < pause_count; i++) {
        double pause_ns = (double)pauses[i] * ns_per_cycle;
        total_ns += pause_ns < LONGEST_PAUSE_NS ? pause_ns : 0;
    }
    printf("%.0f\n", total_ns);
}
