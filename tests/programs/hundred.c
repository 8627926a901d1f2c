// A hundred functions take turns at equal arithmetic. `subject` does PERCENT of it, and the others
// share the rest. Turns are counted in work, not time, so the machine's noise shows in the profile.
// Usage: hundred PERCENT CPU_SECONDS [STEPS_A_ROUND]
#include <stdlib.h>
#include <time.h>

enum { OTHERS = 99, DEFAULT_STEPS = 10000000 };

#define DEFINE(name)                                                            \
    __attribute__((noipa, aligned(64))) static void name(unsigned long steps) { \
        for (unsigned long state = 1; steps > 0; steps--) {                     \
            state = state * 6364136223846793005UL + 1;                          \
            __asm__ volatile("" : "+r"(state));                                 \
        }                                                                       \
    }
#define CALL(name) name(other_steps);
// clang-format off
#define NINE(X, p) X(p##1) X(p##2) X(p##3) X(p##4) X(p##5) X(p##6) X(p##7) X(p##8) X(p##9)
#define ALL(X) NINE(X, other_a) NINE(X, other_b) NINE(X, other_c) NINE(X, other_d) \
    NINE(X, other_e) NINE(X, other_f) NINE(X, other_g) NINE(X, other_h) NINE(X, other_i) \
    NINE(X, other_j) NINE(X, other_k)
// clang-format on

DEFINE(subject)
ALL(DEFINE)

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    double share = strtod(argv[1], NULL) / 100;
    double seconds = strtod(argv[2], NULL);
    double steps = argc > 3 ? strtod(argv[3], NULL) : DEFAULT_STEPS;
    unsigned long other_steps = (unsigned long)(steps * (1 - share) / OTHERS);
    while ((double)clock() < seconds * CLOCKS_PER_SEC) {
        subject((unsigned long)(steps * share));
        ALL(CALL)
    }
    return 0;
}
