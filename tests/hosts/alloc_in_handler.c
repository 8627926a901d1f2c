/* A signal handler on a small stack allocates. While the program itself is in malloc, the handler
 * only maps and unmaps, which is safe there. */
#include "host.h"

enum { BLOCK_SIZE = 1 << 20, STACK_SIZE = 16384 };

static volatile sig_atomic_t is_in_malloc;
static volatile sig_atomic_t handled[2];

static void allocate(int number, siginfo_t *info, void *context) {
    (void)number, (void)info, (void)context;
    char *mapping = mmap(NULL, BLOCK_SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(mapping != MAP_FAILED);
    mapping[0] = 1;
    MUST(munmap(mapping, BLOCK_SIZE) == 0);
    if (!is_in_malloc) {
        void *volatile block = malloc(BLOCK_SIZE);
        MUST(block != NULL);
        free(block);
    }
    handled[is_in_malloc]++;
}

int main(void) {
    stack_t stack = {.ss_sp = map_guarded(STACK_SIZE), .ss_size = STACK_SIZE};
    MUST(sigaltstack(&stack, NULL) == 0);
    set_handler(SIGALRM, allocate, SA_ONSTACK);
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){{0, 1 * MS}, {0, 1 * MS}}, NULL) == 0);
    for (int round = 0; round < 200 || handled[0] < 20 || handled[1] < 20; round++) {
        CHECK(round < 20000, "only %d and %d signals came", handled[0], handled[1]);
        spin_marker(1 * MS);
        is_in_malloc = 1;
        for (int i = 0; i < 100; i++) {
            void *volatile block = malloc(50000);
            free(block);
        }
        is_in_malloc = 0;
    }
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
    return pass();
}
