/* Makes children with clone and with syscall(), and replaces itself through syscall(). */
#include "host.h"

#include <sched.h>
#include <sys/syscall.h>

static int work(void *unused) {
    (void)unused;
    return spin_marker(120 * MS) > 0 ? 4 : 1;
}

int main(int argc, char **argv) {
    enum { STACK_SIZE = 1 << 16 };
    work(NULL);
    if (argc > 1)
        return pass();
    expect_exit(clone(work, map_guarded(STACK_SIZE) + STACK_SIZE, SIGCHLD, NULL), 4);
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        syscall(SYS_exit_group, work(NULL));
    expect_exit(child, 4);
    syscall(SYS_execve, own_path(""), (char *[]){argv[0], "again", NULL}, environ);
    fail("exec: %m");
}
