/* Threads work for 4 ms, sleep for so long that another thread writes their samples, and work for
 * 4 ms again. */
#include "tests/hosts/host.h"

enum { THREADS = 128 };
static pthread_barrier_t together;

static void *work_twice(void *argument) {
    spin_marker(4 * MS);
    pthread_barrier_wait(&together);
    pthread_barrier_wait(&together);
    spin_marker(4 * MS);
    return argument;
}

static void *work_meanwhile(void *argument) {
    pthread_barrier_wait(&together);
    usleep(600 * MS);
    spin_marker(100 * MS);
    pthread_barrier_wait(&together);
    return argument;
}

int main(void) {
    MUST(pthread_barrier_init(&together, NULL, THREADS + 1) == 0);
    pthread_t other = start_thread(work_meanwhile, NULL);
    run_threads(THREADS, work_twice);
    join_thread(other);
    return pass();
}
