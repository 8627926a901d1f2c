/* wait and SIGCHLD report the program's own children and no others.
 * Nearly all the work is done in the forked children. */
#include "host.h"

static volatile sig_atomic_t notices;

static void on_child(int sig, siginfo_t *info, void *context) {
    (void)sig, (void)info, (void)context;
    notices++;
}

static void expect_no_children(void) {
    pid_t pid = waitpid(-1, NULL, WNOHANG | __WALL);
    CHECK(pid == -1 && errno == ECHILD, "there is a child that the program did not start");
}

int main(void) {
    set_handler(SIGCHLD, on_child, SA_RESTART);
    expect_no_children();
    for (int i = 1; i <= 4; i++) {
        pid_t child = fork();
        if (child == 0) {
            spin_marker(120 * MS);
            exit(i);
        }
        MUST(child > 0);
        spin_marker(5 * MS);
        int status;
        pid_t reaped = wait(&status);
        CHECK(reaped == child, "wait returned %d instead of %d", reaped, child);
        CHECK(WIFEXITED(status) && WEXITSTATUS(status) == i, "wrong wait status %#x", status);
        expect_no_children();
    }
    CHECK(notices == 4, "%d SIGCHLD signals for 4 children", notices);
    return pass();
}
