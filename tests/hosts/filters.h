/* Installs seccomp filters, for the hosts that sandbox themselves. Not signal-safe. */
#ifndef HOSTS_FILTERS_H
#define HOSTS_FILTERS_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "host.h"

/* The listed calls get one action, and all the rest another. */
static inline void install_filter(const int *calls, int count, unsigned listed, unsigned rest) {
    struct sock_filter rules[64] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    };
    unsigned short length = 1;
    for (int i = 0; i < count; i++) {
        rules[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0, 1);
        rules[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
    }
    rules[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, rest);
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){length, rules}) ==
         0);
}

#endif
