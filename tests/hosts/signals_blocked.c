/* Worker threads block all signals; the mask reads back as set and nothing becomes pending. */
#include "host.h"

static void *worker(void *arg) {
    sigset_t all, mask, pending;
    sigfillset(&all);
    MUST(pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
    spinner(NULL);
    MUST(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigpending(&pending) == 0);
    for (int sig = 1; sig < NSIG; sig++) {
        if (sig == SIGKILL || sig == SIGSTOP || sigismember(&all, sig) != 1)
            continue;
        CHECK(sigismember(&mask, sig), "signal %d is not blocked", sig);
        CHECK(!sigismember(&pending, sig), "signal %d is pending", sig);
    }
    return arg;
}

int main(void) {
    run_threads(3, worker);
    return pass();
}
