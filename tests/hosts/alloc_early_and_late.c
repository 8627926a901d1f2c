/* Allocates before any library's constructor, after a thread's last destructor, and after every
 * exit handler. Each block is freed in another of these phases. */
#include "host.h"

enum { BLOCK_SIZE = 300000 };

static char *early_block;
static pthread_key_t key;

static char *filled_block(void) {
    char *block = calloc(1, BLOCK_SIZE / 2);
    MUST(block != NULL && (block = realloc(block, BLOCK_SIZE)) != NULL);
    memset(block, 'x', BLOCK_SIZE);
    return block;
}

static void check_and_free(char *block) {
    CHECK(block[0] == 'x' && block[BLOCK_SIZE - 1] == 'x', "a block was overwritten");
    free(block);
}

static void allocate_early(void) {
    early_block = filled_block();
    void *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(page != MAP_FAILED && munmap(page, 4096) == 0);
}

/* musl does not run these. */
__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = allocate_early;

static __thread int destructor_rounds;

/* It asks to be called again, and so outlasts the agent's destructor. */
static void replace_block(void *block) {
    check_and_free(block);
    if (++destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS)
        MUST(pthread_setspecific(key, filled_block()) == 0);
}

static void *leave_block(void *unused) {
    MUST(pthread_setspecific(key, filled_block()) == 0);
    spin_marker(5 * MS);
    return unused;
}

/* musl calls this twice. */
static void allocate_late(void) {
    check_and_free(early_block);
    early_block = filled_block();
    pass();
}

int main(void) {
    if (early_block == NULL)
        allocate_early();
    MUST(pthread_key_create(&key, replace_block) == 0);
    for (int round = 0; round < 8; round++)
        run_threads(4, leave_block);
    spin_marker(100 * MS);
    run_at_very_end(allocate_late);
    return 0;
}
