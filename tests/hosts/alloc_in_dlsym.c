/* Its dlsym allocates, as that of an old glibc or of a tracer does. So malloc is called while a
 * hook is still looking for the real one, and the blocks are resized and freed much later. */
#include "host.h"

#ifdef __x86_64__
#define FIRST_VERSION "GLIBC_2.2.5"
#else
#define FIRST_VERSION "GLIBC_2.17"
#endif

enum { BLOCK_SIZE = 40 };

static char *blocks[3];
static int block_count;

__attribute__((noinline)) static void keep_a_block(void) {
    if (block_count >= COUNT(blocks))
        return;
    int index = block_count++;
    char *volatile block = index == 0 ? calloc(1, BLOCK_SIZE / 2) : malloc(BLOCK_SIZE / 2);
    MUST(block != NULL);
    block[0] = 'x';
    blocks[index] = realloc(block, BLOCK_SIZE);
    MUST(blocks[index] != NULL && blocks[index][0] == 'x');
    memset(blocks[index], 'a' + index, BLOCK_SIZE);
}

/* It must end in a tail call, as RTLD_NEXT goes by the return address. */
void *dlsym(void *library, const char *name) {
    keep_a_block();
    void *(*real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", FIRST_VERSION);
    return real(library, name);
}

int main(void) {
    spin_marker(200 * MS);
    for (int i = 0; i < block_count; i++) {
        if (i > 0)
            blocks[i] = realloc(blocks[i], 100000);
        CHECK(blocks[i][0] == 'a' + i && blocks[i][BLOCK_SIZE - 1] == 'a' + i, "block %d changed",
              i);
        free(blocks[i]);
    }
    return pass();
}
