#include "unwind/scan_path.h"

/* The end of the log is kept for the two registers that every rule needs. */
enum { RESERVED_STORES = 8 };

bool scan_is_same(struct scan_value one, struct scan_value other) {
    return one.offsets[0] == other.offsets[0] && one.origin == other.origin &&
           one.loads == other.loads && one.offsets[1] == other.offsets[1] &&
           one.offsets[2] == other.offsets[2];
}

void scan_path_begin(struct scan_path *path, uintptr_t pc, struct scan_store *stores) {
    path->start = pc;
    path->pc = pc;
    for (unsigned number = 0; number < ARCH_REGISTERS; number++)
        path->registers[number] = (struct scan_value){.origin = (uint8_t)(SCAN_REGISTER + number)};
    path->stores = stores;
    path->store_count = 0;
    path->call_count = 0;
    path->moves = 0;
}

/* A full log keeps the earliest stores, as those of a prologue are what an epilogue reads. */
void scan_store(struct scan_path *path, struct scan_value address, struct scan_value value) {
    bool is_on_stack = address.origin == path->registers[ARCH_SP].origin ||
                       address.origin == SCAN_SP || address.origin == SCAN_FP;
    bool is_needed = value.origin == SCAN_FP || value.origin == SCAN_LINK;
    if (path->stores != NULL && is_on_stack && address.origin != SCAN_UNKNOWN &&
        path->store_count < SCAN_MOST_STORES - (is_needed ? 0 : RESERVED_STORES) &&
        !scan_is_same(scan_load(path, address), value))
        path->stores[path->store_count++] = (struct scan_store){address, value};
}

struct scan_value scan_word_at(struct scan_value address) {
    if (address.origin == SCAN_UNKNOWN || address.loads == SCAN_MOST_LOADS)
        return (struct scan_value){0};
    address.loads++;
    return address;
}

struct scan_value scan_load(const struct scan_path *path, struct scan_value address) {
    for (size_t i = path->store_count; i-- > 0;)
        if (scan_is_same(path->stores[i].address, address))
            return path->stores[i].value;
    return scan_word_at(address);
}
