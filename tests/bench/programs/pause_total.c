/* The pause workload, with a second line of output for the means: the sum in ns of its pauses, and
 * that of the short ones alone. */
#include "tests/workloads/pause.c" /* NOLINT(bugprone-suspicious-include) */

/* A longer pause is another program's turn on the CPU. */
#define LONGEST_PAUSE_NS 1e6
/* Nearly all of a virtual machine's own noise is in longer pauses than this. */
#define SHORT_PAUSE_NS 50e3

static double start_ns;
static uint64_t start_cycle;

__attribute__((constructor)) static void note_start(void) {
    start_ns = wall_ns();
    start_cycle = __rdtsc();
}

__attribute__((destructor)) static void print_total(void) {
    double ns_per_cycle = (wall_ns() - start_ns) / (double)(__rdtsc() - start_cycle);
    double total_ns = 0;
    double short_ns = 0;
    for (size_t i = 0; i < pause_count; i++) {
        double pause_ns = (double)pauses[i] * ns_per_cycle;
        total_ns += pause_ns < LONGEST_PAUSE_NS ? pause_ns : 0;
        short_ns += pause_ns < SHORT_PAUSE_NS ? pause_ns : 0;
    }
    printf("%.0f %.0f\n", total_ns, short_ns);
}
