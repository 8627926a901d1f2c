/* Forbids itself to fork, on pain of death, and then replaces itself, as a judge's sandbox does. */
#include "host.h"

#include "filters.h"

int main(int argc, char **argv) {
    const int calls[] = {SYS_clone, SYS_clone3};
    spin_marker(150 * MS);
    if (argc > 1)
        return pass();
    install_filter(calls, COUNT(calls), SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    execl(own_path(""), argv[0], "again", (char *)NULL);
    fail("exec: %m");
}
