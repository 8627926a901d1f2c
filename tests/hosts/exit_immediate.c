/* _exit ends the process while another thread is busy, without running exit handlers or flushing
 * streams. */
#include "host.h"

static void must_not_run(void) {
    fail("_exit ran an exit handler or flushed a stream");
}

static void *spin_for_ever(void *arg) {
    while (spin_marker(1 * MS) > 0)
        continue;
    return arg;
}

int main(void) {
    MUST(atexit(must_not_run) == 0);
    run_at_very_end(must_not_run);
    start_thread(spin_for_ever, NULL);
    spinner(NULL);
    _exit(pass());
}
