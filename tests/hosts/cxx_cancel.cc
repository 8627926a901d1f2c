// A cancelled thread runs its destructors, and stops only at a cancellation point of its own.
#include "host.h"
#include <atomic>
#include <semaphore.h>

static sem_t started;
static std::atomic<bool> cancel_sent, work_done, destroyed;

struct Guard {
    ~Guard() {
        spin_marker(1 * MS);
        destroyed = true;
    }
};

static void *worker(void *) {
    Guard guard;
    sem_post(&started);
    while (!cancel_sent)
        spin_marker(100);
    spin_marker(8 * MS); // the request is pending, but nothing here may act on it
    work_done = true;
    pthread_testcancel();
    return nullptr;
}

int main() {
    MUST(sem_init(&started, 0, 0) == 0);
    for (int i = 0; i < 200 && more_work(); i++) {
        cancel_sent = work_done = destroyed = false;
        pthread_t thread = start_thread(worker, nullptr);
        MUST(sem_wait(&started) == 0);
        MUST(pthread_cancel(thread) == 0);
        cancel_sent = true;
        CHECK(join_thread(thread) == PTHREAD_CANCELED, "the thread was not cancelled");
        CHECK(work_done, "the thread was cancelled before its cancellation point");
        CHECK(destroyed, "the destructor did not run");
    }
    return pass();
}
