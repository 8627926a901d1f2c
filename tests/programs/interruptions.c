/* Things that cut across a thread's sleep or a process's end. ARGV[1] picks one:
 *   jump, sigjump  a handler jumps out of a read after 100 ms, and `compute` then takes 400 ms
 *   sleep, exec    a thread sleeps until an alarm kills the process after 700 ms; an exec fails
 * meanwhile fork           a process of 200 MB forks 20 children that end at once */
#include "tests/hosts/host.h"

#include <setjmp.h>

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
    else if (strcmp(argv[1], "fork") == 0)
        fork_when_large();
    else
        die_asleep(strcmp(argv[1], "exec") == 0);
    return 0;
}
