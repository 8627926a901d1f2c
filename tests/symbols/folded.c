/* Three functions with identical code, as C or C++, each with its own caller. LINKAGE is empty or
 * `static`. */
#ifndef LINKAGE
#define LINKAGE
#endif

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noinline, noclone))
#endif

#define SPIN                                          \
    unsigned long x = n;                              \
    for (unsigned long i = 0; i < n; i++)             \
        x = x * 2862933555777941757ul + (x >> 7) + i; \
    return x

volatile unsigned long sink;
volatile unsigned long rounds = 20000000;

LINKAGE APART unsigned long idle(unsigned long n) {
    SPIN; /* @idle */
}

LINKAGE APART unsigned long busy(unsigned long n) {
    SPIN; /* @busy */
}

LINKAGE APART unsigned long spare(unsigned long n) {
    SPIN; /* @spare */
}

APART void calls_idle(void) {
    sink = idle(rounds) + 1;
}

APART void calls_busy(void) {
    sink = busy(rounds) + 2;
}

#ifdef BY_POINTER
unsigned long (*volatile pointer)(unsigned long) = spare;
#else
#define pointer spare
#endif

APART void calls_pointer(void) {
    sink = pointer(rounds) + 3;
}

int main(void) {
    calls_idle();
    calls_busy();
    calls_pointer();
    return 0;
}
