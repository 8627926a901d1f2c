/* errno starts at zero; errno, the rounding mode, the floating-point flags and
 * values held in registers do not change behind the program's back. */
#include "host.h"
#include <fenv.h>

static volatile double one = 1;

__attribute__((noinline)) static double harmonic_sum(void) {
    double sum = 0;
    for (int i = 1; i <= 200000; i++)
        sum += one / i;
    return sum;
}

int main(void) {
    volatile int *error = &errno;
    CHECK(*error == 0, "errno is %d at the start of main", *error);
    MUST(fesetround(FE_UPWARD) == 0);
    volatile double expected = harmonic_sum();

    for (int mark = 1000; more_work(); mark++) {
        feclearexcept(FE_ALL_EXCEPT);
        feraiseexcept(FE_DIVBYZERO);
        *error = mark;
        spin_marker(1 * MS);
        CHECK(fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO, "the floating-point flags changed");
        CHECK(fegetround() == FE_UPWARD, "the rounding mode changed");
        CHECK(harmonic_sum() == expected, "the same sum gave another result");
        CHECK(*error == mark, "errno changed from %d to %d", mark, *error);
    }
    return pass();
}
