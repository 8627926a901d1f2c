/* Goes through the exec functions that take an environment or search PATH, with an environment made
 * from scratch. SIGURG stays blocked, ignored and not pending in every new program. */
#include "host.h"

enum { STEPS = 8 };

int main(int argc, char **argv) {
    int step = argc > 1 ? atoi(argv[1]) : 0;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    if (step == 0)
        MUST(sigprocmask(SIG_BLOCK, &set, NULL) == 0 && signal(SIGURG, SIG_IGN) == SIG_DFL);
    spin_marker(40 * MS);
    CHECK(sigprocmask(SIG_BLOCK, NULL, &set) == 0 && sigismember(&set, SIGURG), "not blocked");
    CHECK(sigpending(&set) == 0 && !sigismember(&set, SIGURG), "pending");
    CHECK(signal(SIGURG, SIG_IGN) == SIG_IGN, "not ignored");
    if (step == STEPS)
        return pass();

    char next[16];
    char *self = own_path("");
    char *words[] = {self, next, NULL};
    char *environment[] = {NULL, NULL};
    snprintf(next, sizeof next, "%d", step + 1);
    const char *preload = getenv("LD_PRELOAD");
    MUST(preload == NULL || asprintf(&environment[0], "LD_PRELOAD=%s", preload) > 0);
    MUST(execle("/", "/", (char *)NULL, environment) == -1 && errno == EACCES);
    if (step % 4 == 0)
        execle(self, self, next, (char *)NULL, environment);
    else if (step % 4 == 1)
        execvpe(self, words, environment);
    else if (step % 4 == 2)
        execlp(self, self, next, (char *)NULL);
    else
        execveat(AT_FDCWD, self, words, environment, 0);
    fail("exec at step %d: %m", step);
}
