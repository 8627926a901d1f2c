/* The main thread leaves by pthread_exit; the process carries on and ends, with
 * its exit handlers, when the last of the program's threads returns. */
#include "host.h"

static pthread_t main_thread;
static int work_done;

static void at_exit(void) {
    CHECK(work_done, "the process ended before its last thread");
    pass();
}

static void *worker(void *arg) {
    CHECK(join_thread(main_thread) == &main_thread, "the main thread's result was lost");
    spin_marker(450 * MS);
    work_done = 1;
    return arg;
}

int main(void) {
    main_thread = pthread_self();
    MUST(atexit(at_exit) == 0);
    start_thread(worker, NULL);
    pthread_exit(&main_thread);
}
