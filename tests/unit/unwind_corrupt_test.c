/* Seeded corrupt stacks, tables and code: every walk ends, without a fault, for a reason. */
#include "tests/fuzz/unwind_fuzz.h"
#include "tests/unit/check.h"

enum { WALKS = 100000, INPUT_SIZE = 768 };

/* Zeros make sound tables and stacks, and small values are opcodes. Inputs range from nearly all
 * zeros to all noise. */
static void fill(uint8_t *input, uint64_t *state) {
    uint64_t noise = 1U << check_random(state) % 7;
    for (size_t i = 0; i < INPUT_SIZE; i++) {
        uint64_t value = check_random(state);
        uint8_t byte = (uint8_t)(value >> 8);
        if (value % 64 >= noise)
            input[i] = 0;
        else
            input[i] = value & 64 ? byte : byte % 24;
    }
}

int main(void) {
    size_t stops[UNWIND_STOP_UNSUPPORTED + 1] = {0};
    uint64_t state = 1;
    for (int i = 0; i < WALKS; i++) {
        uint8_t input[INPUT_SIZE];
        fill(input, &state);
        stops[unwind_fuzz_walk(input, sizeof input).stop]++;
    }
    for (size_t i = 0; i < sizeof stops / sizeof stops[0]; i++)
        CHECK(stops[i] > 0);
    return 0;
}
