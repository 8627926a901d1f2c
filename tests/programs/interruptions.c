/* Things that cut across a thread's sleep or a process's end. ARGV[1] picks one:
 * - jump, sigjump: a handler jumps out of a read after 100 ms, and `compute` then takes 400 ms.
 * - sleep, exec: a thread sleeps until an alarm kills the process after 700 ms. With the second,
 *   an exec fails meanwhile.
 * - nested: five waits of 100 ms each end in a handler that calls waitpid.
 * - mixed: 300 wrapped sleeps alternate with waits that are not wrapped.
 * - fork: a process of 200 MB forks 20 children that end at once. */
#include "tests/hosts/host.h"

#include <setjmp.h>
#include <sys/select.h>

static sigjmp_buf target;

static void jump(int number) {
    siglongjmp(target, number);
}

__attribute__((noipa)) static void wait_for_input(void) {
    int ends[2];
    MUST(pipe(ends) == 0);
    ualarm(100 * MS, 0);
    MUST(read(ends[0], &(char){0}, 1) == 1);
}

__attribute__((noipa)) static long compute(void) {
    return spin_marker(400 * MS) + 1;
}

static void jump_out_of_wait(int saves_mask) {
    signal(SIGALRM, jump);
    if (saves_mask)
        signal(SIGURG, jump);
    if (sigsetjmp(target, saves_mask) == 0)
        wait_for_input();
    compute();
}

__attribute__((noipa)) static void *sleeper(void *unused) {
    pause();
    return unused;
}

static void die_asleep(int tries_exec) {
    ualarm(700 * MS, 0);
    start_thread(sleeper, NULL);
    usleep(150 * MS);
    if (tries_exec)
        execl("/dev/null", "null", NULL);
    pause();
}

static void reap(int number) {
    waitpid(-number, NULL, WNOHANG);
}

__attribute__((noipa)) static void wait_for_alarms(void) {
    signal(SIGALRM, reap);
    ualarm(100 * MS, 100 * MS);
    for (int i = 0; i < 5; i++)
        MUST(select(0, NULL, NULL, NULL, NULL) < 0);
}

__attribute__((noipa)) static void time_out(pthread_mutex_t *held) {
    int64_t end_us = clock_us(CLOCK_REALTIME) + 500;
    struct timespec end = {end_us / 1000000, end_us % 1000000 * 1000};
    MUST(pthread_mutex_timedlock(held, &end) == ETIMEDOUT);
}

__attribute__((noipa)) static void nap(void) {
    MUST(usleep(1500) == 0);
}

static void wait_in_two_ways(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < 300; i++) {
        time_out(&mutex);
        nap();
    }
}

static void fork_when_large(void) {
    const size_t size = 200 << 20;
    char *memory = map_guarded(size);
    madvise(memory, size, MADV_NOHUGEPAGE);
    memset(memory, 1, size);
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        expect_exit(child, 0);
    }
}

int main(int argc, char **argv) {
    MUST(argc == 2);
    if (strstr(argv[1], "jump") != NULL)
        jump_out_of_wait(argv[1][0] == 's');
    else if (strcmp(argv[1], "nested") == 0)
        wait_for_alarms();
    else if (strcmp(argv[1], "mixed") == 0)
        wait_in_two_ways();
    else if (strcmp(argv[1], "fork") == 0)
        fork_when_large();
    else
        die_asleep(strcmp(argv[1], "exec") == 0);
    return 0;
}
