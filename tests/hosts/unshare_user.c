/* A program that has started no threads can enter a new user namespace, which the
 * kernel refuses with EINVAL to a process that has more than one thread. */
#include "host.h"
#include <sched.h>

int main(void) {
    spin_marker(50 * MS);
    /* Checked directly too, for machines where unshare is not allowed. */
    struct stat tasks;
    MUST(stat("/proc/self/task", &tasks) == 0);
    CHECK(tasks.st_nlink <= 3, "the process has %d threads", (int)tasks.st_nlink - 2);
    if (access("/proc/self/ns/user", F_OK) != 0) {
        fputs("skipped: this kernel has no user namespaces\n", stderr);
    } else if (unshare(CLONE_NEWUSER) != 0) {
        CHECK(errno != EINVAL, "unshare: the process is not single-threaded");
        fprintf(stderr, "skipped: unshare is not allowed: %m\n");
    }
    spin_marker(400 * MS);
    return pass();
}
