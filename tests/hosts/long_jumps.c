/* Built fortified. Jumps out of a handler whose signal stack lies above the target, and has
 * siglongjmp restore masks that differ only in SIGURG. */
#undef _FORTIFY_SOURCE
#define _FORTIFY_SOURCE 2
#include "host.h"

#include <setjmp.h>

static sigjmp_buf target;
static volatile sig_atomic_t urgent_count;

static void jump_out(int number, siginfo_t *info, void *context) {
    (void)info, (void)context;
    siglongjmp(target, number);
}

static void count(int number, siginfo_t *info, void *context) {
    (void)number, (void)info, (void)context;
    urgent_count++;
}

__attribute__((noinline)) static void leave_handler(int number) {
    set_handler(number, jump_out, SA_ONSTACK);
    if (sigsetjmp(target, 1) == 0) {
        raise(number);
        fail("the handler of signal %d did not jump", number);
    }
}

static void change_urgent(int how) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    MUST(sigprocmask(how, &set, NULL) == 0);
}

static void jump_over_change(int before, int saves_mask, int change, int expects_blocked) {
    urgent_count = 0;
    change_urgent(before);
    if (sigsetjmp(target, saves_mask) == 0) {
        change_urgent(change);
        siglongjmp(target, 1);
    }
    sigset_t mask;
    MUST(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGURG) == expects_blocked);
    raise(SIGURG);
    MUST(urgent_count == !expects_blocked);
    change_urgent(SIG_UNBLOCK);
    MUST(urgent_count == 1);
}

static void jump_with_signal_pending(void) {
    urgent_count = 0;
    if (sigsetjmp(target, 1) == 0) {
        change_urgent(SIG_BLOCK);
        raise(SIGURG);
        MUST(urgent_count == 0);
        siglongjmp(target, 1);
    }
    MUST(urgent_count == 1);
}

int main(void) {
    char stack[64 << 10];
    MUST(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    for (int round = 0; round < 20; round++) {
        leave_handler(SIGUSR1);
        leave_handler(SIGURG);
        set_handler(SIGURG, count, 0);
        jump_over_change(SIG_UNBLOCK, 1, SIG_BLOCK, 0);
        jump_over_change(SIG_BLOCK, 1, SIG_UNBLOCK, 1);
        jump_over_change(SIG_BLOCK, 1, SIG_BLOCK, 1);
        jump_over_change(SIG_UNBLOCK, 0, SIG_BLOCK, 1);
        jump_with_signal_pending();
        spin_marker(10 * MS);
    }
    MUST(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    return pass();
}
