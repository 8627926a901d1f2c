/* After a call that never returns, a path runs on into the next function. That shows, as the
 * caller then seems to have had no frame of its own. But assembly does call its helpers without a
 * frame. So such a path is a last resort, and counts only if each of those callees is seen to
 * return. */
#include "unwind/scan.h"

enum { MOST_PENDING = 8, MOST_TARGETS = 96, MOST_CALLS = 32, MOST_HELPERS = 16 };

enum { RESULT_REGISTER = 0 };

/* Stands for the callee of the call that the scan began after. */
enum { RUNNING_CALLEE = SCAN_IMPORTED_CALLEE + 1 };

struct call {
    uintptr_t callee;
    struct scan_value sp;
};

/* Functions that were called without a frame. */
struct helpers {
    uintptr_t entries[MOST_HELPERS];
    size_t count;
};

struct scan {
    struct scan_request request;
    bool is_of_helper;
    bool needs_register;
    size_t instructions_left;
    size_t pending_count;
    size_t target_count;
    struct helpers helpers;
    struct scan_path pending[MOST_PENDING];
    uintptr_t targets[MOST_TARGETS];
    struct call calls[MOST_CALLS]; /* shared by paths, as the stores are */
    struct scan_store stores[SCAN_MOST_STORES];
    struct memory code;
};

static bool find_slot(struct scan_value value, uint8_t unchanged, struct scan_value base,
                      int64_t *slot) {
    *slot = 0;
    if (scan_is_same(value, (struct scan_value){.origin = unchanged}))
        return true;
    *slot = (int64_t)base.offsets[0] - value.offsets[0];
    return value.loads == 1 && value.offsets[1] == 0 && value.origin == base.origin && *slot > 0 &&
           (base.origin == SCAN_FP || value.offsets[0] >= 0);
}

bool scan_to_rule(const struct scan_path *end, struct rule_parts *parts) {
    struct scan_value base = end->registers[ARCH_SP];
    if (base.loads > 0 || (base.origin != SCAN_SP && base.origin != SCAN_FP))
        return false;
    parts->kind = base.origin == SCAN_SP ? RULE_SCANNED_SP : RULE_SCANNED_FP;
    parts->base_offset = base.offsets[0];
    return find_slot(end->registers[ARCH_FP], SCAN_FP, base, &parts->fp_slot) &&
           find_slot(end->registers[ARCH_RETURN], SCAN_LINK, base, &parts->return_slot);
}

/* Code that realigns its stack keeps the old pointer in a register or in its frame. One that comes
 * from other memory belongs to another stack. */
static bool has_found_return_address(const struct scan_path *path) {
    struct scan_value base = path->registers[ARCH_SP];
    bool is_own =
        base.loads == 0 ? scan_is_register(base) : base.origin == SCAN_SP || base.origin == SCAN_FP;
    struct scan_value pushed = scan_word_at(scan_add(base, -WORD_SIZE));
    return !ARCH_HAS_LINK_REGISTER && is_own && pushed.origin != SCAN_UNKNOWN &&
           scan_is_same(path->registers[ARCH_RETURN], pushed);
}

static bool holds(const uintptr_t *addresses, size_t count, uintptr_t address) {
    for (size_t i = 0; i < count; i++)
        if (addresses[i] == address)
            return true;
    return false;
}

static bool is_new_target(struct scan *scan, uintptr_t target) {
    if (scan->target_count == MOST_TARGETS || holds(scan->targets, scan->target_count, target))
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

static void note_call(struct scan *scan, struct scan_path *path, uintptr_t callee) {
    struct scan_value sp = path->registers[ARCH_SP];
    path->registers[ARCH_RETURN] = (struct scan_value){0};
    for (size_t i = 0; i < path->call_count; i++)
        if (scan->calls[i].callee == callee && scan_is_same(scan->calls[i].sp, sp))
            return;
    if (path->call_count < MOST_CALLS) {
        scan->calls[path->call_count++] = (struct call){callee, sp};
        return;
    }
    /* The last entry then stands for all the rest, and nothing vouches for it. */
    struct call *last = &scan->calls[MOST_CALLS - 1];
    if (last->sp.origin != sp.origin || last->sp.offsets[0] < sp.offsets[0])
        last->sp = sp;
    last->callee = SCAN_IMPORTED_CALLEE;
}

/* A jump to a return address leaves the function, as in vfork or a switch of coroutines. */
static bool find_destination(struct scan *scan, const struct scan_path *path, uintptr_t *target) {
    struct scan_value value = path->destination;
    const struct registers *registers = scan->request.registers;
    if (value.loads > 0 || scan->request.limit <= SHORT_SCAN)
        return false;
    *target = path->start + (uintptr_t)value.offsets[0];
    if (!scan_is_register(value) || scan->is_of_helper)
        return value.origin == SCAN_PC;
    unsigned number = value.origin - SCAN_REGISTER;
    if (number == RESULT_REGISTER && path->call_count > 0)
        return false;
    if (registers == NULL || (registers->known & REGISTER_BIT(number)) == 0) {
        scan->needs_register = true;
        return false;
    }
    *target = registers->value[number] + (uintptr_t)value.offsets[0];
    return !arch_follows_call(scan->code.space, *target, &(uintptr_t){0});
}

/* Returns the effect of the path's last instruction. */
static enum scan_effect follow(struct scan *scan, struct scan_path *path) {
    while (scan->instructions_left > 0) {
        scan->instructions_left--;
        uintptr_t target = 0;
        enum scan_effect effect = arch_simulate(&scan->code, path, &target);
        if (path->registers[ARCH_SP].origin == SCAN_UNKNOWN &&
            path->moves < UINT8_MAX - SCAN_MOVED_SP)
            path->registers[ARCH_SP].origin = (uint8_t)(SCAN_MOVED_SP + path->moves++);
        if (effect == SCAN_COMPUTED_JUMP && find_destination(scan, path, &target))
            effect = SCAN_JUMP;
        switch (effect) {
        case SCAN_NEXT:
            break;
        case SCAN_CALL:
            note_call(scan, path, target);
            break;
        case SCAN_JUMP:
            if (!is_new_target(scan, target))
                return SCAN_LOST;
            path->pc = target;
            break;
        case SCAN_BRANCH:
            if (scan->pending_count < MOST_PENDING && is_near(path->pc, target) &&
                is_new_target(scan, target)) {
                scan->pending[scan->pending_count] = *path;
                scan->pending[scan->pending_count++].pc = target;
            }
            break;
        default:
            return effect;
        }
    }
    return SCAN_LOST;
}

/* Adds the path's frameless calls. False if one of them cannot be what it seems. */
static bool add_helpers(const struct scan *scan, const struct scan_path *path,
                        struct helpers *helpers, bool *has_any) {
    struct scan_value base = path->registers[ARCH_SP];
    for (const struct call *call = scan->calls; call < scan->calls + path->call_count; call++) {
        int64_t frame_size = (int64_t)base.offsets[0] - call->sp.offsets[0];
        if (call->sp.origin != base.origin || call->sp.loads > 0 || base.loads > 0 ||
            frame_size >= ARCH_STACK_ALIGNMENT)
            continue;
        *has_any = true;
        if (frame_size != WORD_SIZE || call->callee == SCAN_IMPORTED_CALLEE)
            return false;
        if (holds(helpers->entries, helpers->count, call->callee))
            continue;
        if (helpers->count == MOST_HELPERS)
            return false;
        helpers->entries[helpers->count++] = call->callee;
    }
    return true;
}

enum verdict { REJECTED, LAST_RESORT, ACCEPTED };

/* A helper may also hand over to a continuation, with the stack as it found it. */
static bool helper_has_returned(const struct scan_path *path, enum scan_effect effect) {
    struct scan_value sp = {.origin = SCAN_SP, .offsets = {effect == SCAN_RETURN ? WORD_SIZE : 0}};
    return (effect == SCAN_RETURN || effect == SCAN_COMPUTED_JUMP) &&
           scan_is_same(path->registers[ARCH_SP], sp);
}

static enum verdict judge(const struct scan *scan, const struct scan_path *path,
                          enum scan_effect effect, struct helpers *helpers) {
    bool is_short = scan->request.limit <= SHORT_SCAN;
    bool has_ended = scan->is_of_helper ? helper_has_returned(path, effect)
                                        : (effect == SCAN_RETURN || effect == SCAN_TAIL_CALL) &&
                                              (scan_to_rule(path, &(struct rule_parts){0}) ||
                                               (!is_short && has_found_return_address(path)));
    /* Only a helper may overwrite the frame pointer. */
    bool is_odd = !scan->is_of_helper && path->registers[ARCH_FP].origin == SCAN_UNKNOWN;
    if (!has_ended || !add_helpers(scan, path, helpers, &is_odd))
        return REJECTED;
    return !is_odd ? ACCEPTED : is_short ? REJECTED : LAST_RESORT;
}

/* `end` may be NULL. */
static bool search(struct scan *scan, uintptr_t pc, bool exact, struct scan_path *end) {
    scan_path_begin(&scan->pending[0], pc, scan->stores);
    if (!exact)
        note_call(scan, &scan->pending[0], RUNNING_CALLEE);
    scan->pending_count = 1;
    scan->target_count = 0;
    const size_t earlier_helpers = scan->helpers.count;
    enum verdict best = REJECTED;
    while (scan->pending_count > 0 && best != ACCEPTED) {
        struct scan_path path = scan->pending[--scan->pending_count];
        enum scan_effect effect = follow(scan, &path);
        struct helpers helpers = scan->helpers;
        helpers.count = earlier_helpers;
        enum verdict verdict = judge(scan, &path, effect, &helpers);
        if (verdict <= best)
            continue;
        best = verdict;
        scan->helpers = helpers;
        if (end != NULL)
            *end = path;
    }
    return best != REJECTED;
}

static uintptr_t find_running_callee(struct scan *scan) {
    enum { IMPORTED_CALL_SIZE = 6 };
    uintptr_t pc = scan->request.pc;
    uintptr_t callee = 0;
    if (!arch_follows_call(scan->code.space, pc, &callee))
        return SCAN_IMPORTED_CALLEE;
    struct scan_path *path = &scan->pending[0];
    scan_path_begin(path, pc - IMPORTED_CALL_SIZE, NULL);
    uintptr_t target = 0;
    bool is_imported = arch_simulate(&scan->code, path, &target) == SCAN_CALL && path->pc == pc &&
                       target == SCAN_IMPORTED_CALLEE;
    return is_imported ? SCAN_IMPORTED_CALLEE : callee;
}

/* A compiler cannot know that a computed callee never returns, so code goes on after that. */
static bool helpers_return(struct scan *scan) {
    scan->is_of_helper = true;
    scan->instructions_left = LONG_SCAN;
    for (size_t i = 0; i < scan->helpers.count; i++) {
        uintptr_t entry = scan->helpers.entries[i];
        if (entry == RUNNING_CALLEE)
            entry = find_running_callee(scan);
        if (entry != SCAN_COMPUTED_CALLEE && !search(scan, entry, true, NULL))
            return false;
    }
    return true;
}

enum scan_outcome scan_code(const struct unwind_space *space, const struct scan_request *request,
                            struct scan_path *end) {
    struct scan scan; /* no initializer, which would clear the whole window */
    memory_init(&scan.code, space, 0);
    scan.request = *request;
    scan.is_of_helper = false;
    scan.needs_register = false;
    scan.instructions_left = request->limit;
    scan.helpers = (struct helpers){0};
    bool has_returned = search(&scan, request->pc, request->exact, end) && helpers_return(&scan);
    end->stores = NULL;
    end->store_count = 0;
    return has_returned ? SCAN_RETURNED : scan.needs_register ? SCAN_NEEDS_REGISTER : SCAN_FAILED;
}

/* Returns the effect of the first instruction that does more than go on, among `most`. */
static enum scan_effect run_straight(struct memory *code, struct scan_path *path, unsigned most,
                                     uintptr_t *target) {
    enum scan_effect effect = SCAN_NEXT;
    while (effect == SCAN_NEXT && most-- > 0)
        effect = arch_simulate(code, path, target);
    return effect;
}

bool scan_calls_next(const struct unwind_space *space, uintptr_t pc, uintptr_t function) {
    struct memory code;
    memory_init(&code, space, 0);
    struct scan_path path;
    scan_path_begin(&path, pc, NULL);
    uintptr_t target = 0;
    return run_straight(&code, &path, 2, &target) == SCAN_CALL && target == function;
}

/* Where calls overwrite the link register, the lack of a frame is proof enough. */
bool scan_is_dead_end(const struct unwind_space *space, uintptr_t pc) {
    struct memory code;
    memory_init(&code, space, 0);
    struct scan_path path;
    scan_path_begin(&path, pc, NULL);
    uintptr_t target = 0;
    return run_straight(&code, &path, 3, &target) == SCAN_CALL &&
           scan_is_same(path.registers[ARCH_SP], (struct scan_value){.origin = SCAN_SP}) &&
           (ARCH_HAS_LINK_REGISTER || arch_simulate(&code, &path, &target) == SCAN_LOST);
}
