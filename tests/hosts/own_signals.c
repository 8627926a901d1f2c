/* Handlers for SIGTRAP, SIGURG, SIGIO, every real-time signal and a few more
 * get each signal that the program raises, and no stray ones. */
#include "host.h"

static const int classic[] = {SIGTRAP, SIGURG,    SIGIO,  SIGALRM, SIGVTALRM, SIGUSR1,
                              SIGUSR2, SIGSTKFLT, SIGPWR, SIGXCPU, SIGSYS};
static volatile sig_atomic_t received[NSIG];

static void on_signal(int sig, siginfo_t *info, void *context) {
    (void)info, (void)context;
    received[sig]++;
}

int main(void) {
    int signals[NSIG], count = 0;
    for (int i = 0; i < COUNT(classic); i++)
        signals[count++] = classic[i];
    for (int sig = SIGRTMIN; sig <= SIGRTMAX; sig++)
        signals[count++] = sig;
    for (int i = 0; i < count; i++)
        set_handler(signals[i], on_signal, 0);

    for (int round = 1; round <= 9; round++) {
        spin_marker(50 * MS);
        for (int i = 0; i < count; i++) {
            int sig = signals[i];
            struct sigaction action;
            MUST(raise(sig) == 0 && sigaction(sig, NULL, &action) == 0);
            CHECK(received[sig] == round, "signal %d: raised %d, received %d", sig, round,
                  received[sig]);
            CHECK(action.sa_sigaction == on_signal, "the handler of signal %d was replaced", sig);
        }
    }
    return pass();
}
