/* A library that handles a signal with SA_ONSTACK, as Go asks of C code. Its function raises the
 * signal, and answers whether the handler ran on the signal stack that the
 * kernel knows. */
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile sig_atomic_t was_on_stack;

static void on_signal(int number) {
    stack_t real = {0};
    long result = SYS_sigaltstack;
    (void)number;
#ifdef __x86_64__
    __asm__ volatile("syscall" : "+a"(result) : "D"(0L), "S"(&real) : "rcx", "r11", "memory");
#else
    result = syscall(result, NULL, &real);
#endif
    was_on_stack = result == 0 && (real.ss_flags & SS_ONSTACK) != 0;
}

int handler_runs_on_signal_stack(void);

int handler_runs_on_signal_stack(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    return was_on_stack;
}
