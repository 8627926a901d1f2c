/* An alternate signal stack just large enough for the program's own handler is used
 * for that handler, stays installed, and can be taken away again. */
#include "host.h"

static stack_t own;
static volatile sig_atomic_t on_own_stack;

static void on_signal(int sig, siginfo_t *info, void *context) {
    (void)info, (void)context;
    on_own_stack = (uintptr_t)&sig - (uintptr_t)own.ss_sp < own.ss_size;
    spin_marker(50 * MS);
}

int main(void) {
    stack_t now;
    own.ss_size = sysconf(_SC_MINSIGSTKSZ) + 2048;
    own.ss_sp = map_guarded(own.ss_size);
    MUST(sigaltstack(&own, NULL) == 0);
    set_handler(SIGUSR1, on_signal, SA_ONSTACK);

    spin_marker(320 * MS);
    MUST(sigaltstack(NULL, &now) == 0);
    CHECK(now.ss_sp == own.ss_sp && now.ss_size == own.ss_size, "the alternate stack was replaced");
    MUST(raise(SIGUSR1) == 0);
    CHECK(on_own_stack, "the handler ran on another stack");

    MUST(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    MUST(munmap(own.ss_sp, own.ss_size) == 0);
    spin_marker(80 * MS);
    MUST(sigaltstack(NULL, &now) == 0);
    CHECK(now.ss_flags == SS_DISABLE, "an alternate stack is installed after it was disabled");
    return pass();
}
