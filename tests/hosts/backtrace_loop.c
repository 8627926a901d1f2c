/* Threads call backtrace() all the time and always get the same, complete answer. */
#include "host.h"
#include <execinfo.h>

__attribute__((noinline)) static int trace_from(int depth) {
    if (depth > 0) {
        volatile int result = trace_from(depth - 1);
        return result;
    }
    void *frames[64];
    int count = backtrace(frames, COUNT(frames));
    CHECK(count > 10 && frames[1] == __builtin_return_address(0), "wrong backtrace of %d frames",
          count);
    return count;
}

static void *worker(void *arg) {
    int expected = trace_from(10);
    while (more_work()) {
        for (int i = 0; i < 40; i++) {
            int count = trace_from(10);
            CHECK(count == expected, "%d frames, earlier %d", count, expected);
        }
        spin_marker(100);
    }
    return arg;
}

int main(void) {
    run_threads(3, worker);
    return pass();
}
