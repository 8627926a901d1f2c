/* See first.c. */
extern volatile unsigned sink;

__attribute__((noinline)) static unsigned twin(unsigned seed) { /* @twin */
    for (unsigned i = 0; i < 100; i++)
        seed = seed * 7 + sink;
    return seed;
}

__attribute__((noinline)) unsigned from_second(unsigned seed) {
    return twin(seed) + 1;
}

unsigned small_from_second(unsigned seed) {
    return seed ^ sink; /* @small */
}
