/* Only a table gets a walk out of `dispatch`: the way to its return leads through a jump table,
 * and the frame pointer holds nothing. */
#include <time.h>

void work(void);

static volatile unsigned long sink;

static __attribute__((noinline)) unsigned long burn(unsigned long count) {
    for (unsigned long i = 0; i < count; i++)
        sink = i;
    return sink;
}

static __attribute__((noinline)) unsigned long dispatch(const volatile unsigned char *code) {
    volatile unsigned long slots[12] = {1, 2, 3};
    for (;;) {
        switch (*code++ & 7) {
        case 0:
            slots[0] += burn(30000);
            break;
        case 1:
            slots[1] ^= burn(30001) + slots[0];
            break;
        case 2:
            slots[2] -= burn(30002) * slots[1];
            break;
        case 3:
            slots[3] = slots[2] * 3;
            break;
        case 4:
            slots[4] |= burn(30003);
            break;
        case 5:
            slots[5] = slots[4] >> 1;
            break;
        case 6:
            slots[6]++;
            break;
        case 7:
            return slots[2] + slots[5];
        }
    }
}

void work(void) {
    static const unsigned char code[] = {0, 1, 2, 3, 4, 5, 6, 7};
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
        sink += dispatch(code);
}
