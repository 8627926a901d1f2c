/* Functions with the frame shapes that compilers make, for unwind_step_test.c. */
#include "tests/unit/unwind_shapes.h"

#include <alloca.h>
#include <stdlib.h>
#include <time.h>

#define FUNCTION __attribute__((noinline)) static

#ifdef __aarch64__
enum { HUGE_FRAME_SIZE = 1 << 16 };
#else
enum { HUGE_FRAME_SIZE = 9 << 20 };
#endif

static volatile long sink;

FUNCTION long leaf(long value) {
    return value * 3 + sink;
}

FUNCTION void touch(volatile char *bytes) {
    bytes[0] = (char)leaf(2);
}

FUNCTION long saves_registers(long value) {
    long first = leaf(value);
    long second = leaf(first);
    long third = leaf(second);
    long fourth = leaf(third);
    long fifth = leaf(fourth);
    return leaf(fifth) * first + (second ^ third) * fourth + fifth * value;
}

FUNCTION long returns_early(long value) {
    if (value == 0)
        return sink;
    long result = saves_registers(value);
    return result == value ? leaf(result) : result + value;
}

FUNCTION long calls_in_tail(long value) {
    return returns_early(leaf(value) + 1);
}

FUNCTION long has_large_frame(void) {
    volatile char bytes[3000];
    touch(bytes);
    return bytes[0];
}

FUNCTION long allocates(long size) {
    volatile char *bytes = alloca(size);
    touch(bytes);
    return bytes[0] + saves_registers(size);
}

FUNCTION long recurses(long depth) {
    sink = depth == 0 ? allocates(sink % 2 + 40) : recurses(depth - 1);
    return sink;
}

#ifndef WITHOUT_TABLES
FUNCTION long realigns(long size) {
    _Alignas(64) volatile char aligned[64];
    volatile char *bytes = alloca(size);
    touch(aligned);
    touch(bytes);
    return bytes[0] + aligned[0] + saves_registers(size);
}

/* Its rule counts from the frame pointer, so it shows whether realigns gave that back. */
FUNCTION long calls_realigning(long size) {
    volatile char *bytes = alloca(size);
    touch(bytes);
    return realigns(size) + bytes[0];
}

/* More than a rule can hold. */
FUNCTION long has_huge_frame(void) {
    volatile char bytes[HUGE_FRAME_SIZE];
    touch(bytes + sizeof bytes - 1);
    return bytes[sizeof bytes - 1];
}
#endif

static int compare(const void *one, const void *other) {
    return (int)leaf(*(const int *)one - *(const int *)other);
}

void shapes_run(void) {
    sink = returns_early(sink);
    sink = calls_in_tail(1) + has_large_frame() + recurses(3);
    sink = 0;
#ifndef WITHOUT_TABLES
    sink = calls_realigning(sink + 24) + has_huge_frame();
    sink = 0;
#endif
    /* First calls: through the PLT and the lazy resolver, then into the vdso and back to us. */
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof numbers[0], compare);
    sink = numbers[0];
}
