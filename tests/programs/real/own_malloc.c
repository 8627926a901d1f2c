/* An allocator that never frees, for a program or a library to have inside it. */
#include <string.h>

static _Alignas(16) char arena[1 << 24];
static size_t used;

void *malloc(size_t size) {
    char *block = arena + used;
    used += (size + 16) / 16 * 16;
    return used < sizeof arena / 2 ? block : NULL;
}

void *calloc(size_t count, size_t size) {
    return malloc(count * size);
}

void *realloc(void *block, size_t size) {
    void *resized = malloc(size);
    return block != NULL && resized != NULL ? memmove(resized, block, size) : resized;
}

void free(void *block) {
    (void)block;
}
