/* Treats signal stacks as programs do that expect no signal on them: shares one between threads,
 * and unmaps one that is still installed. Handlers with SA_ONSTACK run on the signal stack if there
 * is one, and else on the thread's own, where they have room. Registers survive them. */
#include "host.h"

static char shared[1 << 16];

static int is_on(const char *stack, size_t size) {
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack < size;
}

static void on_thread_stack(int number, siginfo_t *info, void *context) {
    volatile char large[1 << 20];
    large[0] = 1;
    CHECK(info->si_signo == number && context != NULL, "the arguments are wrong");
    CHECK(spin_marker(60 * MS) > 0 && large[0] == 1, "the frame was overwritten");
}

static void on_own_stack(int number, siginfo_t *info, void *context) {
    (void)number, (void)info, (void)context;
    stack_t now;
    MUST(sigaltstack(NULL, &now) == 0);
    CHECK(is_on(shared, sizeof shared) && now.ss_flags == SS_ONSTACK, "it ran on another stack");
    MUST(spin_marker(60 * MS) > 0);
}

static void raise_two_at_once(void) {
    sigset_t both;
    sigemptyset(&both);
    sigaddset(&both, SIGUSR1);
    sigaddset(&both, SIGUSR2);
    MUST(sigprocmask(SIG_BLOCK, &both, NULL) == 0 && raise(SIGUSR1) == 0 && raise(SIGUSR2) == 0);
    MUST(sigprocmask(SIG_UNBLOCK, &both, NULL) == 0);
}

static void on_tick(int number, siginfo_t *info, void *context) {
    (void)info, (void)context;
    volatile double clobbered = number;
    clobbered = clobbered / 3;
}

static double sum_while_interrupted(long interval_us) {
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){{0, interval_us}, {0, interval_us}}, NULL) ==
         0);
    double sum = 0;
    for (volatile int i = 1; i < 3000000; i++)
        sum += 1.0 / i;
    return sum;
}

static void *share_stack(void *argument) {
    MUST(sigaltstack(&(stack_t){.ss_sp = shared, .ss_size = sizeof shared}, NULL) == 0);
    spin_marker(50 * MS);
    return argument;
}

int main(void) {
    set_handler(SIGUSR1, on_thread_stack, SA_ONSTACK);
    MUST(raise(SIGUSR1) == 0);
    run_threads(3, share_stack);

    share_stack(NULL);
    set_handler(SIGUSR1, on_own_stack, SA_ONSTACK);
    set_handler(SIGUSR2, on_own_stack, SA_ONSTACK);
    raise_two_at_once();
    set_handler(SIGALRM, on_tick, SA_ONSTACK);
    double interrupted_sum = sum_while_interrupted(200);
    CHECK(interrupted_sum == sum_while_interrupted(0), "a vector register changed");
    struct sigaction action;
    CHECK(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_sigaction == on_own_stack &&
              sigisemptyset(&action.sa_mask),
          "the handler reads back changed");

    stack_t brief = {.ss_sp = map_guarded(sizeof shared), .ss_size = sizeof shared};
    MUST(sigaltstack(&brief, NULL) == 0 && munmap(brief.ss_sp, brief.ss_size) == 0);
    spin_marker(50 * MS);
    return pass();
}
