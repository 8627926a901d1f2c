#include "agent/sources/heap/poisson.h"

/* Fractions are fixed-point numbers with this many bits. */
enum { FRACTION_BITS = 24, LOG_BITS = 16, CERTAIN_RATIO = 16 };

#define ONE (UINT64_C(1) << FRACTION_BITS)
#define LN_2 UINT64_C(11629080)

static uint64_t multiply(uint64_t left, uint64_t right) {
    return left * right >> FRACTION_BITS;
}

/* -log2 of a number between 0 and 1. Each squaring of the mantissa gives one more bit. */
static uint64_t negative_log2(uint64_t random) {
    int zeros = __builtin_clzll(random | 1);
    uint64_t mantissa = (random | 1) << zeros >> 32; /* from 1 to 2, with 31 bits of fraction */
    uint64_t fraction = 0;
    for (int bit = 0; bit < LOG_BITS; bit++) {
        mantissa = mantissa * mantissa >> 31;
        uint64_t is_two_or_more = mantissa >> 32;
        fraction = fraction << 1 | is_two_or_more;
        mantissa >>= is_two_or_more;
    }
    return (((uint64_t)(zeros + 1) << LOG_BITS) - fraction) << (FRACTION_BITS - LOG_BITS);
}

uint64_t poisson_gap(uint64_t mean, uint64_t random) {
    return multiply(mean, multiply(negative_log2(random), LN_2));
}

/* As the 64th power of exp(-x / 64), for which a short series will do. */
static uint64_t negative_exp(uint64_t x) {
    uint64_t small = x / 64;
    uint64_t result = ONE;
    for (uint64_t term = 5; term > 0; term--)
        result = ONE - multiply(small, result) / term;
    for (int i = 0; i < 6; i++)
        result = multiply(result, result);
    return result;
}

uint64_t poisson_weight(uint64_t size, uint64_t mean) {
    if (size >= CERTAIN_RATIO * mean)
        return size;
    uint64_t x = (size << FRACTION_BITS) / mean;
    if (x >= ONE)
        return (size << FRACTION_BITS) / (ONE - negative_exp(x));
    /* x / (1 - exp(-x)) = 1 + x/2 + x^2/12 - x^4/720 + ... */
    uint64_t factor = ONE / 2 + x / 12 - multiply(multiply(x, x), x) / 720;
    return mean + ((size * factor + ONE / 2) >> FRACTION_BITS);
}
