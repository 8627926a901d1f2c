/* After start, installs a filter that kills for the calls of debuggers and profilers. Threads and a
 * child that start later do the work. */
#include "host.h"

#include "filters.h"

int main(void) {
    const int calls[] = {SYS_perf_event_open, SYS_process_vm_readv, SYS_ptrace, SYS_unshare};
    install_filter(calls, COUNT(calls), SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    run_threads(3, spinner);
    pid_t child = fork();
    if (child == 0)
        _exit(spin_marker(50 * MS) > 0 ? 5 : 1);
    expect_exit(child, 5);
    return pass();
}
