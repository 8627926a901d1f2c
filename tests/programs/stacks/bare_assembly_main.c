/* Usage: PROGRAM ROUNDS CALLS [exit]. Calls each routine of bare_assembly.S so often. */
#include <alloca.h>
#include <stdlib.h>

typedef void routine(long rounds);
routine frameless, nested, sp_in_slot, sp_in_register, sp_behind_rbp, lends_rbp, continues,
    base_in_scratch, before_another;

/* alloca makes its rule count from rbp, which shows whether that was recovered. */
__attribute__((noinline)) void outer(routine *callee, long rounds, long calls) {
    for (long i = 0; i < calls; i++) {
        volatile char *bytes = alloca(1 + (size_t)rounds % 2);
        callee(rounds);
        bytes[0] = 0;
    }
}

int main(int argc, char **argv) {
    routine *const routines[] = {frameless,     nested,    sp_in_slot, sp_in_register,
                                 sp_behind_rbp, lends_rbp, continues,  base_in_scratch};
    if (argc > 3)
        outer(before_another, atol(argv[1]), 1);
    for (long call = 0; call < atol(argv[2]); call++)
        for (size_t i = 0; i < sizeof routines / sizeof routines[0]; i++)
            outer(routines[i], atol(argv[1]), 1 + call % 2);
    return 0;
}
