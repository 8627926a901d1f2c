/* Two threads each work for 450 ms, one of them then sleeps, and the process ends as asked.
 * Usage: endings exit|_exit|quick_exit|exec|kill|abort|segfault|linger */
#include "tests/hosts/host.h"

#include <semaphore.h>

static sem_t has_worked;
static volatile int works_in_destructor;

static void *work_then_sleep(void *argument) {
    spin_marker(450 * MS);
    sem_post(&has_worked);
    sleep(100);
    return argument;
}

__attribute__((destructor)) static void last_work(void) {
    if (works_in_destructor)
        spin_marker(50 * MS);
    works_in_destructor = 0; /* or it would be a tail call, and this frame gone */
}

int main(int argc, char **argv) {
    const char *ending = argc > 1 ? argv[1] : "exit";
    MUST(sem_init(&has_worked, 0, 0) == 0 && setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0);
    start_thread(work_then_sleep, NULL);
    spin_marker(450 * MS);
    MUST(sem_wait(&has_worked) == 0);
    if (strcmp(ending, "_exit") == 0)
        _exit(0);
    if (strcmp(ending, "quick_exit") == 0)
        quick_exit(0);
    if (strcmp(ending, "exec") == 0)
        execle("/bin/true", "true", (char *)NULL, (char *[]){NULL});
    if (strcmp(ending, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(ending, "abort") == 0)
        abort();
    if (strcmp(ending, "segfault") == 0)
        map_guarded(0)[0] = 1;
    if (strcmp(ending, "linger") == 0 && pass() == 0)
        sleep(100);
    works_in_destructor = 1;
    return 0;
}
