/* Compares the verdict on seeded random filters with what the kernel does under them. */
#include "agent/host/seccomp_filter.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/check.h"

enum { JUMPS = 8, CALL = SYS_getppid, ARGUMENTS_TRIED = 4 };

#define LOAD(field) \
    (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) (struct sock_filter) BPF_STMT(BPF_RET | BPF_K, action)

static bool kernel_always_allows(const struct sock_fprog *program) {
    pid_t child = fork();
    if (child == 0) {
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program) == 0);
        bool is_denied = false;
        for (long argument = CALL - 2; argument < CALL - 2 + ARGUMENTS_TRIED; argument++)
            is_denied |= syscall(CALL, argument) < 0;
        syscall(SYS_exit_group, is_denied ? 2 : 0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) != 1);
    return WEXITSTATUS(status) == 0;
}

static void verdicts_match_the_kernel(bool reads_arguments) {
    static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    uint64_t seed = 7;
    int allowed_count = 0;
    for (int round = 0; round < 60; round++) {
        struct sock_filter steps[JUMPS + 5] = {
            LOAD(nr),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CALL, 0, JUMPS + 2),
            reads_arguments ? LOAD(args[0]) : LOAD(nr),
        };
        for (int i = 0; i < JUMPS; i++)
            steps[3 + i] = (struct sock_filter)BPF_JUMP(
                BPF_JMP | tests[check_random(&seed) % 4] | BPF_K,
                CALL - 1 + check_random(&seed) % 3, check_random(&seed) % (JUMPS + 1 - i),
                check_random(&seed) % (JUMPS + 1 - i));
        steps[JUMPS + 3] = RETURN(SECCOMP_RET_ERRNO | EPERM);
        steps[JUMPS + 4] = RETURN(SECCOMP_RET_ALLOW);
        struct sock_fprog program = {JUMPS + 5, steps};
        unsigned verdicts = seccomp_filter_verdicts(&program, CALL);
        bool is_allowed = verdicts == SECCOMP_MAY_ALLOW;
        CHECK((verdicts & SECCOMP_MAY_KILL) == 0);
        /* Where arguments matter, the verdict may only err towards caution. */
        CHECK(is_allowed == kernel_always_allows(&program) || (reads_arguments && !is_allowed));
        CHECK(seccomp_filter_verdicts(&program, SYS_write) == SECCOMP_MAY_ALLOW);
        allowed_count += is_allowed;
    }
    CHECK(allowed_count > 0 && allowed_count < 60);
}

/* Each filter allows every call at its first step. The kernel checks the rest all the same, and
 * before it finds that this process has too many. */
static void check_validity(struct sock_filter first, struct sock_filter second,
                           struct sock_filter third) {
    struct sock_filter allow = RETURN(SECCOMP_RET_ALLOW);
    struct sock_fprog program = {5, (struct sock_filter[]){allow, first, second, third, allow}};
    bool is_valid = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0 || errno != EINVAL;
    CHECK(seccomp_filter_is_valid(&program) == is_valid);
}

static void validity_matches_the_kernel(void) {
    static const uint32_t constants[] = {0, 1, 2, 3, 15, 16, 31, 32, 60, 64};
    static const uint16_t memory_codes[] = {
        BPF_ST,           BPF_STX,           BPF_LD | BPF_MEM, BPF_LDX | BPF_MEM,
        BPF_JMP | BPF_JA, BPF_JMP | BPF_JEQ, BPF_RET};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    for (uint16_t code = 0; code < 300; code++)
        for (size_t i = 0; i < sizeof constants / sizeof constants[0]; i++)
            check_validity((struct sock_filter)BPF_STMT(BPF_ST, 15),
                           (struct sock_filter){code, i % 3, i % 4, constants[i]}, LOAD(nr));
    uint64_t seed = 11;
    for (int round = 0; round < 1000; round++) {
        struct sock_filter steps[3];
        for (int i = 0; i < 3; i++)
            steps[i] = (struct sock_filter){
                memory_codes[check_random(&seed) % (sizeof memory_codes / sizeof memory_codes[0])],
                check_random(&seed) % 2, check_random(&seed) % 2, check_random(&seed) % 2};
        check_validity(steps[0], steps[1], steps[2]);
    }
}

int main(void) {
    verdicts_match_the_kernel(false);
    verdicts_match_the_kernel(true);
    CHECK(seccomp_filter_verdicts(&(struct sock_fprog){0}, CALL) == SECCOMP_MAY_KILL);
    struct sock_filter runs_off[] = {BPF_JUMP(BPF_JMP | BPF_JA, 9, 0, 0),
                                     RETURN(SECCOMP_RET_ALLOW)};
    CHECK(seccomp_filter_verdicts(&(struct sock_fprog){2, runs_off}, CALL) == SECCOMP_MAY_KILL);
    validity_matches_the_kernel();
    return 0;
}
