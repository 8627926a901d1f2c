/* Fresh threads allocate, resize and free blocks of many sizes; no block is damaged. */
#include "host.h"

enum { SLOTS = 128, MARKED = 16 };

static void *worker(void *arg) {
    unsigned char *blocks[SLOTS] = {0};
    unsigned seed = (unsigned)gettid();
    for (int step = 1; step <= 20000; step++) {
        int slot = rand_r(&seed) % SLOTS;
        for (int i = 0; blocks[slot] && i < MARKED; i++)
            CHECK(blocks[slot][i] == slot, "block %d was overwritten", slot);
        if (step % 2) {
            free(blocks[slot]);
            blocks[slot] = NULL;
        }
        blocks[slot] = realloc(blocks[slot], MARKED + rand_r(&seed) % (step % 500 ? 4000 : 400000));
        MUST(blocks[slot]);
        memset(blocks[slot], slot, MARKED);
        if (step % 1000 == 0)
            spin_marker(200);
    }
    for (int slot = 0; slot < SLOTS; slot++)
        free(blocks[slot]);
    return arg;
}

int main(void) {
    for (int i = 0; i < 100 && more_work(); i++)
        run_threads(4, worker);
    return pass();
}
