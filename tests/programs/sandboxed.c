/* Denies itself one system call, then either execs with an older copy of its environment, or sends
 * itself SIGTERM. Usage: sandboxed exec|terminate */
#include "tests/hosts/host.h"

#include "tests/hosts/filters.h"

int main(int argc, char **argv) {
    static char *copy[4096];
    MUST(argc == 2);
    for (int i = 0; environ[i] != NULL && i < COUNT(copy) - 1; i++)
        copy[i] = strdup(environ[i]);
    int execs = strcmp(argv[1], "exec") == 0;
    install_filter(&(int){execs ? SYS_gettid : SYS_tgkill}, 1, SECCOMP_RET_KILL_PROCESS,
                   SECCOMP_RET_ALLOW);
    if (execs)
        execle("/bin/true", "true", (char *)NULL, copy);
    kill(getpid(), SIGTERM);
    fail("it lives on");
}
