/* The table of live blocks against a plain array, while another thread looks blocks up unlocked. */
#include "agent/recorder/live_table.h"

#include <pthread.h>

#include "agent/base/sys.h"
#include "tests/unit/check.h"

enum { BLOCKS = 20000, STEPS = 400000, LASTING = 500, BLOCK_SIZE = 16 };

static atomic_bool is_done;

static uintptr_t address_of(size_t index) {
    return (index + 1) * BLOCK_SIZE;
}

/* To miss a block here would be to lose its free. */
static void *look_for_lasting_blocks(void *unused) {
    for (size_t index = 0; !is_done; index = (index + 1) % LASTING)
        CHECK(live_table_may_hold(address_of(index)) && live_table_likely_holds(address_of(index)));
    return unused;
}

static void add(size_t index) {
    CHECK(live_table_add(&(struct live_block){.address = address_of(index), .id = index}));
}

static void add_and_remove_at_random(bool is_live[BLOCKS]) {
    uint64_t seed = 1;
    for (int step = 0; step < STEPS; step++) {
        size_t index = LASTING + check_random(&seed) % (BLOCKS - LASTING);
        struct live_block block;
        CHECK(live_table_likely_holds(address_of(index)) == is_live[index]);
        CHECK(!is_live[index] || live_table_may_hold(address_of(index)));
        CHECK(live_table_remove(address_of(index), &block) == is_live[index]);
        if (is_live[index])
            CHECK(block.id == index);
        else
            add(index);
        is_live[index] = !is_live[index];
    }
}

int main(void) {
    static bool is_live[BLOCKS];
    sys_init();
    for (size_t index = 0; index < LASTING; index++) {
        add(index);
        is_live[index] = true;
    }
    pthread_t reader;
    CHECK(pthread_create(&reader, NULL, look_for_lasting_blocks, NULL) == 0);
    add_and_remove_at_random(is_live);
    is_done = true;
    CHECK(pthread_join(reader, NULL) == 0);

    for (size_t index = 0; index < BLOCKS; index++)
        CHECK(live_table_remove(address_of(index), &(struct live_block){0}) == is_live[index]);
    CHECK(live_table_next(&(size_t){0}) == NULL);
    for (size_t index = 0; index < BLOCKS; index++)
        CHECK(!live_table_may_hold(address_of(index)));
    return 0;
}
