/* Runs threads one after another. Each does the same fixed work, a little more than a period's, so
 * that it takes a sample. Usage: brief_threads THREADS */
#include "tests/hosts/host.h"

enum { ROUNDS = 12 };

static void *work(void *argument) {
    for (int round = 0; round < ROUNDS; round++)
        spin_marker(0);
    return argument;
}

int main(int argc, char **argv) {
    MUST(argc == 2);
    for (int left = atoi(argv[1]); left > 0; left--)
        run_threads(1, work);
    return 0;
}
