/* Threads that live in the allocator while the main thread forks. Prints a checksum.
 * Usage: allocate ROUNDS [overflow|leak], where the last word adds a fault for a sanitizer. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, FORKS = 5, SLOTS = 256, LARGEST_BLOCK = 2048 };

static long rounds;
static char *volatile escaped;

__attribute__((noinline)) static void *churn(void *result) {
    unsigned char *slots[SLOTS] = {0};
    uint64_t state = *(uint64_t *)result;
    for (long i = 0; i < rounds; i++) {
        state = state * 6364136223846793005U + 1;
        unsigned char **slot = &slots[(state >> 33) % SLOTS];
        state += *slot != NULL ? **slot : 0;
        free(*slot);
        *slot = malloc(1 + (state >> 45) % LARGEST_BLOCK);
        **slot = (unsigned char)(state >> 56);
    }
    for (size_t i = 0; i < SLOTS; i++)
        free(slots[i]);
    *(uint64_t *)result = state;
    return NULL;
}

__attribute__((noinline)) static void commit_fault(const char *kind) {
    escaped = malloc(strlen(kind));
    if (strcmp(kind, "overflow") == 0)
        escaped[strlen(kind)] = 0;
    escaped = NULL;
}

static void *run_fault(void *kind) {
    commit_fault(kind);
    return NULL;
}

int main(int argc, char **argv) {
    rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    pthread_t threads[THREADS];
    uint64_t results[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        results[i] = i;
        pthread_create(&threads[i], NULL, churn, &results[i]);
    }
    for (int i = 0; i < FORKS; i++) {
        int status = 0;
        if (fork() == 0)
            _exit(i);
        wait(&status);
        printf("child %d\n", status);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        printf("thread %llx\n", (unsigned long long)results[i]);
    }
    fflush(stdout);
    /* In a thread of its own, so that no stale copy of a leaked pointer stays on a live stack. */
    if (argc > 2 && pthread_create(&threads[0], NULL, run_fault, argv[2]) == 0)
        pthread_join(threads[0], NULL);
    return 0;
}
