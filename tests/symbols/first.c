/* With second.c, a program that has what makes naming hard: inline chains within and across files,
 * two static functions of one name, a cold part and clones. Tests find lines by their @marks. */
#include <stdio.h>
#include <stdlib.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))

unsigned from_second(unsigned seed);
unsigned small_from_second(unsigned seed);

volatile unsigned sink;

ALWAYS_INLINE void innermost(unsigned value) {
    sink = value * 31; /* @innermost */
}

ALWAYS_INLINE void middle(unsigned value) {
    innermost(value + sink); /* @middle */
}

NEVER_INLINE static unsigned twin(unsigned seed) { /* @twin */
    return seed * 3 + sink;
}

NEVER_INLINE static unsigned cloned(unsigned seed, unsigned rounds) {
    for (unsigned i = 0; i < rounds; i++)
        seed = seed * 5 + sink;
    return seed;
}

NEVER_INLINE __attribute__((cold)) static void complain(unsigned value) {
    fprintf(stderr, "%u\n", value);
}

NEVER_INLINE unsigned outer(unsigned seed) {
    middle(seed); /* @outer */
    if (sink == 12345) {
        complain(seed);
        abort();
    }
    return twin(seed) + cloned(seed, 100);
}

int main(int count, char **words) {
    unsigned rounds = count > 1 ? (unsigned)strtoul(words[1], NULL, 10) : 1;
    unsigned sum = 0;
    for (unsigned i = 0; i < rounds; i++)
        sum += outer(2 * i) + from_second(i) + small_from_second(i);
    printf("%u\n", sum);
    return 0;
}
