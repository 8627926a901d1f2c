/* A child becomes a daemon, and works in C11 threads and on the smallest stack allowed. */
#include "host.h"

#include <threads.h>

static int work(void *unused) {
    (void)unused;
    spin_marker(100 * MS);
    return -7;
}

static void *work_on_tiny_stack(void *argument) {
    spin_marker(100 * MS);
    return argument;
}

static void serve(int done) {
    spin_marker(50 * MS);
    MUST(daemon(0, 1) == 0);
    thrd_t threads[2];
    for (int i = 0; i < COUNT(threads); i++)
        MUST(thrd_create(&threads[i], work, NULL) == thrd_success);
    for (int i = 0, result; i < COUNT(threads); i++)
        MUST(thrd_join(threads[i], &result) == thrd_success && result == -7);
    pthread_attr_t attributes;
    pthread_t tiny;
    MUST(pthread_attr_init(&attributes) == 0);
    MUST(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    MUST(pthread_create(&tiny, &attributes, work_on_tiny_stack, &done) == 0);
    MUST(join_thread(tiny) == &done && write(done, "y", 1) == 1);
    exit(0);
}

int main(void) {
    int done[2];
    char answer[2];
    MUST(pipe(done) == 0);
    pid_t child = fork();
    if (child == 0)
        serve(done[1]);
    close(done[1]);
    expect_exit(child, 0);
    CHECK(read(done[0], answer, 2) == 1, "the daemon failed");
    CHECK(read(done[0], answer, 2) == 0, "the daemon did not end");
    return pass();
}
