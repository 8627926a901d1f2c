/* Under a low descriptor limit, running many threads does not cost a descriptor each. */
#include "host.h"

enum { LIMIT = 64, THREADS = 100, SLACK = 2 }; /* the slack allows for an output file opened late */
static pthread_barrier_t barrier;

static int free_descriptors(void) {
    int fds[LIMIT], count = 0;
    while (count < LIMIT && (fds[count] = open("/dev/null", O_RDONLY)) >= 0)
        count++;
    CHECK(count < LIMIT && errno == EMFILE, "the descriptor limit is not in force");
    for (int i = 0; i < count; i++)
        close(fds[i]);
    return count;
}

static void *worker(void *arg) {
    spinner(NULL);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return arg;
}

int main(void) {
    struct rlimit limit = {LIMIT, LIMIT};
    MUST(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    MUST(pthread_barrier_init(&barrier, NULL, THREADS + 1) == 0);
    int before = free_descriptors();

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(worker, NULL);
    pthread_barrier_wait(&barrier);
    int during = free_descriptors();
    CHECK(during >= before - SLACK, "%d descriptors were free, with threads only %d", before,
          during);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < THREADS; i++)
        join_thread(threads[i]);
    return pass();
}
