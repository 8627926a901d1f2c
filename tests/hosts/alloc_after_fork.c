/* Forks while other threads allocate. Each child frees what it inherited, and allocates anew. */
#include "host.h"

enum { BLOCK_SIZE = 100000, BLOCK_COUNT = 20 };

static volatile int is_done;

static void churn(void) {
    for (int i = 0; i < BLOCK_COUNT; i++) {
        void *volatile block = malloc(BLOCK_SIZE);
        MUST(block != NULL);
        free(block);
    }
}

static void *churn_until_done(void *unused) {
    while (!__atomic_load_n(&is_done, __ATOMIC_RELAXED))
        churn();
    return unused;
}

int main(void) {
    void *volatile inherited[BLOCK_COUNT];
    for (int i = 0; i < BLOCK_COUNT; i++)
        inherited[i] = malloc(BLOCK_SIZE);
    pthread_t threads[] = {start_thread(churn_until_done, NULL),
                           start_thread(churn_until_done, NULL)};
    for (int round = 0; round < 30; round++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(20);
            for (int i = 0; i < BLOCK_COUNT; i++)
                free(realloc(inherited[i], BLOCK_SIZE + i));
            churn();
            exit(0);
        }
        expect_exit(child, 0);
    }
    __atomic_store_n(&is_done, 1, __ATOMIC_RELAXED);
    for (int i = 0; i < COUNT(threads); i++)
        join_thread(threads[i]);
    spin_marker(200 * MS);
    return pass();
}
