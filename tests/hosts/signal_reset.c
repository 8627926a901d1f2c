/* A program resets every signal to its default action, as shells and supervisors do, and lives on.
 */
#include "host.h"

static void spin_and_check(void) {
    spin_marker(225 * MS);
    for (int sig = 1; sig < NSIG; sig++) {
        struct sigaction action;
        if (sigaction(sig, NULL, &action) == 0)
            CHECK(action.sa_handler == SIG_DFL, "signal %d no longer has its default action", sig);
    }
}

int main(void) {
    for (int sig = 1; sig < NSIG; sig++)
        signal(sig, SIG_DFL);
    spin_and_check();

    struct sigaction action = {.sa_handler = SIG_DFL};
    for (int sig = 1; sig < NSIG; sig++)
        sigaction(sig, &action, NULL);
    spin_and_check();
    return pass();
}
