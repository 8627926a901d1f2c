// Runs a command with perf_event_open denied, as container runtimes and service managers do.
// Usage: noperf eperm|enosys|kill COMMAND [ARG...]
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned parse_action(const char *name) {
    if (strcmp(name, "eperm") == 0)
        return SECCOMP_RET_ERRNO | EPERM;
    if (strcmp(name, "enosys") == 0)
        return SECCOMP_RET_ERRNO | ENOSYS;
    if (strcmp(name, "kill") == 0)
        return SECCOMP_RET_KILL_PROCESS;
    return 0;
}

int main(int argc, char **argv) {
    unsigned action = argc > 2 ? parse_action(argv[1]) : 0;
    if (action == 0) {
        fputs("usage: noperf eperm|enosys|kill COMMAND [ARG...]\n", stderr);
        return 2;
    }
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
        perror("noperf: seccomp");
        return 2;
    }
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    return 127;
}
