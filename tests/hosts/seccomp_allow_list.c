/* Works, then confines itself to the three calls that it still needs, and works on. */
#include "host.h"

#include "filters.h"

int main(void) {
    const int calls[] = {SYS_clock_gettime, SYS_write, SYS_exit_group};
    spin_marker(250 * MS);
    install_filter(calls, COUNT(calls), SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    spin_marker(150 * MS);
    return pass();
}
