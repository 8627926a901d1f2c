/* Each case is a function that allocates BLOCK_COUNT blocks in one way, frees all but KEPT_COUNT,
 * and prints its name with the bytes that it allocated and kept. */
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK_COUNT = 50, KEPT_COUNT = 20 };

#ifdef __cplusplus
#define C_NAME extern "C"
#else
#define C_NAME
#endif

/* `allocate` and `release` may use `size` and `block`. `calls` is how many times `allocate` asks
 * for that size. */
#define CASE(name, block_size, calls, allocate, release)                \
    C_NAME __attribute__((noinline, noclone)) void name(void) {         \
        volatile size_t size = block_size;                              \
        for (int i = 0; i < BLOCK_COUNT; i++) {                         \
            void *volatile block = allocate;                            \
            if (block == NULL)                                          \
                abort();                                                \
            if (i >= KEPT_COUNT)                                        \
                (release);                                              \
        }                                                               \
        fprintf(stderr, #name " %zu %zu\n", size *BLOCK_COUNT *(calls), \
                size *KEPT_COUNT *((calls) > 0));                       \
    }
