/* The C half of main.go. */
#include <pthread.h>
#include <stdlib.h>

void calledBack(int depth);
void call_back(int depth);
void spin_in_c(void);
void allocate_in_c(void);
void call_back_from_thread(void);

static volatile unsigned long sink;

__attribute__((noinline)) void spin_in_c(void) {
    for (unsigned long i = 0; i < 300000; i++)
        sink = sink * 3 + i;
}

void allocate_in_c(void) {
    void *volatile block = malloc(4096);
    free(block);
}

__attribute__((noinline)) void call_back(int depth) {
    calledBack(depth);
    sink++;
}

static void *c_thread(void *unused) {
    call_back(0);
    return unused;
}

void call_back_from_thread(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, c_thread, NULL) != 0)
        abort();
    pthread_join(thread, NULL);
}
