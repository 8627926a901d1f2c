/* Coroutines made with makecontext take turns on 4 KiB stacks between guard pages. */
#include "host.h"
#include <ucontext.h>

enum { COROUTINES = 16, STACK_SIZE = 4096, TURNS = 28 };
static ucontext_t scheduler, contexts[COROUTINES];
static int finished;

static void coroutine(int id) {
    volatile int local[256];
    for (int i = 0; i < COUNT(local); i++)
        local[i] = id;
    for (int turn = 0; turn < TURNS; turn++) {
        spin_marker(1 * MS);
        MUST(swapcontext(&contexts[id], &scheduler) == 0);
    }
    for (int i = 0; i < COUNT(local); i++)
        CHECK(local[i] == id, "the stack of coroutine %d was overwritten", id);
    finished++;
}

__attribute__((noinline)) static void create(int id) {
    MUST(getcontext(&contexts[id]) == 0);
    contexts[id].uc_stack = (stack_t){.ss_sp = map_guarded(STACK_SIZE), .ss_size = STACK_SIZE};
    contexts[id].uc_link = &scheduler;
    makecontext(&contexts[id], (void (*)(void))coroutine, 1, id);
}

int main(void) {
    spin_marker(0); /* lazy symbol binding needs more stack than a coroutine has */
    for (int id = 0; id < COROUTINES; id++)
        create(id);
    for (int i = 0; i < (TURNS + 1) * COROUTINES; i++)
        MUST(swapcontext(&scheduler, &contexts[i % COROUTINES]) == 0);
    CHECK(finished == COROUTINES, "%d of %d coroutines finished", finished, COROUTINES);
    return pass();
}
