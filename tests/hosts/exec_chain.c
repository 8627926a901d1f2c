/* A program replaces itself 40 times, through several exec functions, and is not
 * killed on the way by a pending signal or an inherited timer. */
#include "host.h"

int main(int argc, char **argv) {
    int step = argc > 1 ? atoi(argv[1]) : 0;
    char *self = own_path(""), next[16];
    char *args[] = {self, next, NULL};
    snprintf(next, sizeof next, "%d", step + 1);

    MUST(execv("/dev/null/missing", args) == -1 && errno == ENOTDIR);
    spin_marker(10 * MS);
    if (step == 40)
        return pass();

    switch (step % 5) {
    case 0:
        execv(self, args);
        break;
    case 1:
        execve(self, args, environ);
        break;
    case 2:
        execvp(self, args);
        break;
    case 3:
        execl(self, self, next, (char *)NULL);
        break;
    case 4:
        fexecve(open(self, O_RDONLY | O_CLOEXEC), args, environ);
        break;
    }
    fail("exec at step %d: %m", step);
}
