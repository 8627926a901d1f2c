/* A parent with busy threads forks again and again; every child works and ends normally. */
#include "host.h"

static void child(int number) {
    void *volatile block = malloc(5000);
    MUST(block);
    free(block);
    spin_marker(200);
    if (number % 2)
        exit(7);
    _exit(7);
}

int main(void) {
    pthread_t first = start_thread(spinner, NULL), second = start_thread(spinner, NULL);
    for (int batch = 0; batch < 20 || (batch < 100 && more_work()); batch++) {
        pid_t children[8];
        for (int i = 0; i < COUNT(children); i++)
            if ((children[i] = fork()) == 0)
                child(i);
        for (int i = 0; i < COUNT(children); i++)
            expect_exit(children[i], 7);
    }
    join_thread(first);
    join_thread(second);
    return pass();
}
