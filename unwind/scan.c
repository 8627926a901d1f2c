#include "unwind/scan.h"

enum { MOST_PENDING = 8, MOST_TARGETS = 48, STACK_ALIGNMENT = 16 };

struct scan {
    struct memory code;
    struct scan_path pending[MOST_PENDING];
    size_t pending_count;
    uintptr_t targets[MOST_TARGETS];
    size_t target_count;
    size_t instructions_left;
};

static bool is_same(struct scan_value one, struct scan_value other) {
    return one.origin == other.origin && one.is_loaded == other.is_loaded &&
           one.offset == other.offset;
}

void scan_store(struct scan_path *path, struct scan_value address, struct scan_value value) {
    path->stores[1] = path->stores[0];
    path->stores[0] = (struct scan_store){address, value};
}

struct scan_value scan_load(const struct scan_path *path, struct scan_value address) {
    if (address.origin == SCAN_UNKNOWN)
        return address;
    for (size_t i = 0; i < sizeof path->stores / sizeof path->stores[0]; i++)
        if (is_same(path->stores[i].address, address))
            return path->stores[i].value;
    return (struct scan_value){address.origin, true, address.offset};
}

static bool find_slot(struct scan_value value, enum scan_origin unchanged, struct scan_value base,
                      int64_t *slot) {
    *slot = 0;
    if (is_same(value, (struct scan_value){unchanged, false, 0}))
        return true;
    *slot = base.offset - value.offset;
    return value.is_loaded && value.origin == base.origin && *slot > 0 &&
           (base.origin == SCAN_FP || value.offset >= 0);
}

/* After a call that never returns, a path runs on into the next function. That shows, as the
 * caller then seems to have had no frame of its own. */
static bool conclude(const struct scan_path *path, struct rule_parts *parts) {
    struct scan_value base = path->sp;
    if (base.is_loaded || (base.origin != SCAN_SP && base.origin != SCAN_FP))
        return false;
    if (path->sp_at_call.origin == base.origin &&
        base.offset - path->sp_at_call.offset < STACK_ALIGNMENT)
        return false;
    parts->kind = base.origin == SCAN_SP ? RULE_SCANNED_SP : RULE_SCANNED_FP;
    parts->base_offset = base.offset;
    return find_slot(path->fp, SCAN_FP, base, &parts->fp_slot) &&
           find_slot(path->link, SCAN_LINK, base, &parts->return_slot);
}

static bool is_new_target(struct scan *scan, uintptr_t target) {
    for (size_t i = 0; i < scan->target_count; i++)
        if (scan->targets[i] == target)
            return false;
    if (scan->target_count == MOST_TARGETS)
        return false;
    scan->targets[scan->target_count++] = target;
    return true;
}

/* A far branch leads to cold code, where calls that never return lie back to back with pieces of
 * other functions. */
static bool is_near(uintptr_t pc, uintptr_t target) {
    enum { REACH = 4096 };
    return (target < pc ? pc - target : target - pc) <= REACH;
}

static void note_call(struct scan_path *path) {
    path->link = (struct scan_value){0};
    if (path->sp_at_call.origin != path->sp.origin || path->sp_at_call.offset < path->sp.offset)
        path->sp_at_call = path->sp;
}

static bool reaches_return(struct scan *scan, struct scan_path *path) {
    while (scan->instructions_left > 0) {
        scan->instructions_left--;
        uintptr_t target = 0;
        switch (arch_simulate(&scan->code, path, &target)) {
        case SCAN_NEXT:
            break;
        case SCAN_CALL:
            note_call(path);
            break;
        case SCAN_JUMP:
            if (!is_new_target(scan, target))
                return false;
            path->pc = target;
            break;
        case SCAN_BRANCH:
            if (scan->pending_count < MOST_PENDING && is_near(path->pc, target) &&
                is_new_target(scan, target)) {
                scan->pending[scan->pending_count] = *path;
                scan->pending[scan->pending_count++].pc = target;
            }
            break;
        case SCAN_RETURN:
            return true;
        case SCAN_LOST:
            return false;
        }
    }
    return false;
}

bool scan_code(const struct unwind_space *space, uintptr_t pc, bool exact, size_t limit,
               struct rule_parts *parts) {
    struct scan scan;
    memory_init(&scan.code, space, 0);
    scan.pending[0] = (struct scan_path){
        .pc = pc, .sp.origin = SCAN_SP, .fp.origin = SCAN_FP, .link.origin = SCAN_LINK};
    if (!exact)
        note_call(&scan.pending[0]);
    scan.pending_count = 1;
    scan.target_count = 0;
    scan.instructions_left = limit;
    while (scan.pending_count > 0) {
        struct scan_path path = scan.pending[--scan.pending_count];
        if (reaches_return(&scan, &path) && conclude(&path, parts))
            return true;
    }
    return false;
}

bool scan_calls_next(const struct unwind_space *space, uintptr_t pc, uintptr_t function) {
    struct memory code;
    memory_init(&code, space, 0);
    struct scan_path path = {.pc = pc};
    uintptr_t target = 0;
    enum scan_effect effect = arch_simulate(&code, &path, &target);
    if (effect == SCAN_NEXT)
        effect = arch_simulate(&code, &path, &target);
    return effect == SCAN_CALL && target == function;
}
