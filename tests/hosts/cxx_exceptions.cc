// Several threads throw and catch exceptions; every destructor on the way runs once.
#include "host.h"
#include <stdexcept>

struct Guard {
    int &destroyed;
    bool slow;
    ~Guard() {
        if (slow)
            spin_marker(100);
        destroyed++;
    }
};

__attribute__((noinline)) static void descend(int depth, int &destroyed) {
    Guard guard{destroyed, depth == 20};
    if (depth > 1)
        descend(depth - 1, destroyed);
    else if (depth == 1)
        throw std::runtime_error("bottom");
}

static void *throw_and_catch(void *) {
    while (more_work()) {
        int destroyed = 0;
        try {
            descend(40, destroyed);
            fail("the exception was lost");
        } catch (const std::runtime_error &error) {
            CHECK(strcmp(error.what(), "bottom") == 0, "caught \"%s\"", error.what());
        }
        CHECK(destroyed == 40, "%d of 40 destructors ran", destroyed);
    }
    return nullptr;
}

int main() {
    run_threads(4, throw_and_catch);
    return pass();
}
