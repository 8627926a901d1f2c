/* Works inside a handler that blocks all signals. Masks read back right in the handler, after its
 * return, and after siglongjmp. */
#include "host.h"

#include <setjmp.h>

static sigjmp_buf escape;
static volatile sig_atomic_t jumps;

static int is_blocked(void) {
    sigset_t set;
    MUST(sigprocmask(SIG_BLOCK, NULL, &set) == 0);
    return sigismember(&set, SIGURG);
}

static void on_signal(int number) {
    (void)number;
    sigset_t all;
    sigfillset(&all);
    CHECK(is_blocked(), "the handler's mask is not in force");
    spin_marker(150 * MS);
    MUST(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    if (jumps)
        siglongjmp(escape, 1);
}

int main(void) {
    struct sigaction action = {.sa_handler = on_signal};
    sigfillset(&action.sa_mask);
    MUST(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR1, NULL, &action) == 0);
    CHECK(sigismember(&action.sa_mask, SIGURG), "sa_mask reads back changed");
    MUST(raise(SIGUSR1) == 0);
    CHECK(!is_blocked(), "the mask was not restored on return");
    jumps = 1;
    if (sigsetjmp(escape, 1) == 0)
        raise(SIGUSR1);
    CHECK(!is_blocked(), "the mask was not restored by siglongjmp");
    return pass();
}
