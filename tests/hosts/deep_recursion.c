/* A fixed amount of work at the bottom of 100000 stack frames gets done, and the frames
 * survive. If samples take longer than the time between them, this never ends. */
#include "host.h"

enum { DEPTH = 100000, ROUNDS = 3000 };

__attribute__((noinline)) static int descend(int depth) {
    volatile int level = depth;
    if (depth == 0) {
        for (long rounds = 0; more_work() || rounds < ROUNDS;)
            rounds += spin_marker(10 * MS);
        return 0;
    }
    int below = descend(depth - 1);
    return below + (level == depth);
}

int main(void) {
    int intact = descend(DEPTH);
    CHECK(intact == DEPTH, "%d of %d frames are intact", intact, DEPTH);
    return pass();
}
