/* Calls that fail say why and leave their block alone; calls that succeed leave errno and dlerror
 * alone. A heap profile must still show the two blocks of keep_blocks. */
#include "host.h"

enum { BLOCK_SIZE = 1 << 20, UNTOUCHED = 4242 };

static volatile size_t too_large = SIZE_MAX / 4;
static char *volatile block;
static char *volatile mapping;

#define FAILS(call, result, error) \
    CHECK((errno = 0, (call) == (result) && errno == (error)), "%s: errno is %d", #call, errno)

__attribute__((noinline)) static void keep_blocks(void) {
    block = malloc(BLOCK_SIZE);
    mapping = mmap(NULL, BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(block != NULL && mapping != MAP_FAILED);
    block[BLOCK_SIZE - 1] = mapping[BLOCK_SIZE - 1] = 'x';
}

__attribute__((noinline)) static void fail_to_allocate(void) {
    void *result = &result;
    FAILS(malloc(too_large), NULL, ENOMEM);
    FAILS(calloc(too_large, 8), NULL, ENOMEM);
    FAILS(realloc(block, too_large), NULL, ENOMEM);
    FAILS(reallocarray(block, too_large + 1, 4), NULL, ENOMEM); /* the product wraps to 0 */
    FAILS(aligned_alloc(64, too_large + 1), NULL, ENOMEM);
    MUST(posix_memalign(&result, 3, 8) == EINVAL && result == &result);
    FAILS(mmap(NULL, too_large, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MAP_FAILED,
          ENOMEM);
    FAILS(munmap(mapping + 1, BLOCK_SIZE), -1, EINVAL);
    MUST(mmap(mapping, BLOCK_SIZE, PROT_READ, MAP_PRIVATE | MAP_FIXED, -1, 0) == MAP_FAILED);
    MUST(mremap(mapping, BLOCK_SIZE, too_large, 0) == MAP_FAILED);
    MUST(block[BLOCK_SIZE - 1] == 'x' && mapping[BLOCK_SIZE - 1] == 'x');
}

static void succeed(void) {
    MUST(dlsym(RTLD_DEFAULT, "no_such_function") == NULL);
    for (int i = 0; i < 2000; i++) {
        *(volatile int *)&errno = UNTOUCHED;
        void *volatile small = malloc(20000);
        small = realloc(small, 30000);
        free(small);
        small = aligned_alloc(64, 6400);
        free(small);
        CHECK(*(volatile int *)&errno == UNTOUCHED, "errno became %d", errno);
    }
    const char *message = dlerror();
    MUST(message != NULL && strstr(message, "no_such_function") != NULL);
}

int main(void) {
    CHECK(dlerror() == NULL, "dlerror was set before main");
    CHECK(dlsym(RTLD_DEFAULT, "_Znwm") == NULL, "a C program has an operator new");
    keep_blocks();
    fail_to_allocate();
    succeed();
    spin_marker(200 * MS);
    return pass();
}
