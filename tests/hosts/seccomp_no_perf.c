/* After start, installs a seccomp filter that answers perf_event_open with EPERM.
 * Threads started later, which do all the work, still run normally. */
#include "host.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

int main(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT(rules), rules};
    /* An outer filter may kill for the call that checks this one. */
    int had_filter = prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0;
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
        MUST(had_filter ||
             (syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0) == -1 && errno == EPERM));
    else
        fprintf(stderr, "skipped: no seccomp filter could be installed: %m\n");
    run_threads(3, spinner);
    return pass();
}
