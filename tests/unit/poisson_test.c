/* The integer arithmetic of heap sampling, against libm. */
#include "agent/sources/heap/poisson.h"

#include <math.h>

#include "tests/unit/check.h"

enum { TRIALS = 200000 };

static void weights_are_sizes_over_chances(void) {
    uint64_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t mean = 1 + check_random(&seed) % (POISSON_MAX_MEAN >> check_random(&seed) % 34);
        uint64_t size = 1 + (check_random(&seed) >> (16 + check_random(&seed) % 48));
        double truth = (double)size / -expm1(-(double)size / (double)mean);
        uint64_t weight = poisson_weight(size, mean);
        CHECK(weight >= size && fabs((double)weight - truth) <= 1 + truth * 1e-4);
    }
    CHECK(poisson_weight(0, 0) == 0 && poisson_weight(7, 0) == 7);
    CHECK(poisson_weight(UINT64_MAX, POISSON_MAX_MEAN) == UINT64_MAX);
}

static void gaps_are_logarithms_of_the_random_number(void) {
    const uint64_t means[] = {1, 4096, 1 << 20, POISSON_MAX_MEAN};
    uint64_t seed = 2;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t mean = means[trial % 4];
        uint64_t random = check_random(&seed) >> check_random(&seed) % 64 | 1;
        double truth = -log(ldexp((double)random, -64)) * (double)mean;
        CHECK(fabs((double)poisson_gap(mean, random) - truth) <= 1 + (double)mean * 1e-4);
    }
}

int main(void) {
    weights_are_sizes_over_chances();
    gaps_are_logarithms_of_the_random_number();
    return 0;
}
