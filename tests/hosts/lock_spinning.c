/* Threads count under a spin lock. */
#include "locks.h"

enum { THREADS = 2, ROUNDS = 100000 };

static pthread_spinlock_t lock;
static volatile int total;

static void *count(void *unused) {
    for (int i = 0; i < ROUNDS; i++) {
        GIVES(pthread_spin_lock(&lock), 0);
        total++;
        GIVES(pthread_spin_trylock(&lock), EBUSY);
        GIVES(pthread_spin_unlock(&lock), 0);
    }
    return unused;
}

int main(void) {
    MUST(pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE) == 0);
    run_threads(THREADS, count);
    MUST(total == THREADS * ROUNDS);
    return spin_and_pass();
}
