/* Asks for filters that would kill on every call, in each way that the kernel refuses. Then it
 * installs one that kills on flock, and forks. The work comes after all that. */
#include "host.h"

#include "filters.h"

static void expect_refusal(unsigned flags, struct sock_filter first, struct sock_filter second,
                           int error) {
    struct sock_fprog program = {2, (struct sock_filter[]){first, second}};
    MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program) == -1 && errno == error);
    if (flags == 0)
        MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == -1 && errno == error);
}

int main(void) {
    const struct sock_filter kill = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
    const struct sock_filter unsound[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 2),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 64),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 0),
        BPF_STMT(BPF_LD | BPF_MEM, 3),
        BPF_STMT(BPF_ST, BPF_MEMWORDS),
        BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, 0),
        BPF_STMT(BPF_ALU | BPF_MOD | BPF_K, 3),
        BPF_STMT(BPF_JMP | BPF_JA, 1),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
    };
    if (geteuid() != 0 && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0)
        expect_refusal(0, kill, kill, EACCES);
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    expect_refusal(1U << 30, kill, kill, EINVAL);
    expect_refusal(0, kill, (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), EINVAL);
    for (int i = 0; i < COUNT(unsound); i++)
        expect_refusal(0, unsound[i], kill, EINVAL);

    install_filter((int[]){SYS_flock}, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == -1 && errno == EINVAL);
    pid_t child = fork();
    spin_marker(100 * MS);
    if (child == 0)
        _exit(5);
    expect_exit(child, 5);
    return pass();
}
