#include "unwind/rule_learn.h"

#include "unwind/table.h"

/* The entry points that have no table make their last call within this many bytes. */
enum { ENTRY_CODE_SIZE = 64 };

static bool fits(int64_t bytes, int64_t most_words) {
    return bytes >= 0 && bytes % WORD_SIZE == 0 && bytes / WORD_SIZE <= most_words;
}

static unwind_rule pack(const struct rule_parts *parts, enum rule_kind otherwise) {
    bool return_fits = ARCH_HAS_LINK_REGISTER ? fits(parts->return_slot, RULE_SLOT_MAX)
                                              : parts->return_slot == WORD_SIZE;
    if (!return_fits || !fits(parts->base_offset, RULE_BASE_MAX) ||
        !fits(parts->fp_slot, RULE_SLOT_MAX))
        return rule_of_kind(otherwise);
    return rule_of_kind(parts->kind) |
           (unwind_rule)(parts->base_offset / WORD_SIZE) << RULE_BASE_SHIFT |
           (unwind_rule)(parts->fp_slot / WORD_SIZE) << RULE_FP_SLOT_SHIFT |
           (unwind_rule)(parts->return_slot / WORD_SIZE) << RULE_RETURN_SLOT_SHIFT;
}

/* Negative, which fits no rule, if the register is neither unchanged nor below the base. */
static int64_t slot_of(struct location location) {
    if (location.kind == LOCATION_SAME)
        return 0;
    return location.kind == LOCATION_AT_OFFSET && location.value < 0 ? -(int64_t)location.value
                                                                     : -1;
}

unwind_rule rule_from_row(const struct row *row) {
    if (row->saved[ARCH_RETURN].kind == LOCATION_UNDEFINED)
        return rule_of_kind(RULE_OUTERMOST);
    if ((row->base_register != ARCH_SP && row->base_register != ARCH_FP) ||
        row->saved[ARCH_SP].kind != LOCATION_SAME)
        return rule_of_kind(RULE_ROW);
    struct rule_parts parts = {
        .kind = row->base_register == ARCH_SP ? RULE_SP : RULE_FP,
        .base_offset = row->base_offset,
        .fp_slot = slot_of(row->saved[ARCH_FP]),
        .return_slot = slot_of(row->saved[ARCH_RETURN]),
    };
    return pack(&parts, RULE_ROW);
}

unwind_rule rule_scan(const struct unwind_space *space, uintptr_t pc, bool exact, size_t limit) {
    struct scan_path end;
    enum scan_outcome outcome =
        scan_code(space, &(struct scan_request){pc, exact, limit, NULL}, &end);
    if (outcome == SCAN_FAILED)
        return rule_of_kind(RULE_NO_TABLE);
    struct rule_parts parts;
    return outcome == SCAN_RETURNED && scan_to_rule(&end, &parts) ? pack(&parts, RULE_NO_TABLE)
                                                                  : rule_of_kind(RULE_RESCAN);
}

static bool is_in_entry(const struct unwind_module *module, uintptr_t entry, uintptr_t pc) {
    struct row row;
    return pc - entry < ENTRY_CODE_SIZE && table_find_row(module, entry, &row) == ROW_NO_ENTRY;
}

/* musl has no tables, and its entries never return, so no scan can get past them. The caller of
 * main lies just before __libc_start_main, and that of a start routine goes on to pthread_exit. */
static bool is_musl_entry(const struct unwind_space *space, const struct unwind_module *module,
                          uintptr_t return_address) {
    if (!range_holds(module->code, unwind_known.musl_start_main))
        return false;
    uintptr_t callee = 0;
    return unwind_known.musl_start_main - return_address < ENTRY_CODE_SIZE ||
           (scan_calls_next(space, return_address, unwind_known.musl_thread_exit) &&
            arch_follows_call(space, return_address, &callee) && callee == 0);
}

static unwind_rule rule_from_runtime(const struct unwind_module *module, uintptr_t pc, bool exact) {
    size_t size = 0;
    switch (unwind_known.describe_code != NULL
                ? unwind_known.describe_code(module, pc, exact, &size)
                : UNWIND_CODE_UNKNOWN) {
    case UNWIND_CODE_PLAIN:
        return pack(&(struct rule_parts){RULE_SP, (int64_t)size + WORD_SIZE,
                                         size > 0 ? 2 * WORD_SIZE : 0, WORD_SIZE},
                    RULE_NO_TABLE);
    case UNWIND_CODE_OUTERMOST:
        return rule_of_kind(RULE_OUTERMOST);
    case UNWIND_CODE_SPECIAL:
        return rule_of_kind(RULE_RUNTIME);
    default:
        return rule_of_kind(RULE_NO_TABLE);
    }
}

static bool starts_function(const struct unwind_module *module, uintptr_t pc) {
    struct row row;
    return table_find_row(module, pc, &row) == ROW_FOUND && row.function == pc;
}

static unwind_rule rule_from_code(const struct unwind_space *space,
                                  const struct unwind_module *module, uintptr_t pc, bool exact) {
    unwind_rule rule = rule_from_runtime(module, pc, exact);
    if (rule_kind(rule) != RULE_NO_TABLE)
        return rule;
    if (is_in_entry(module, unwind_known.loader_entry, pc) ||
        is_in_entry(module, unwind_known.program_entry, pc) ||
        (!exact && is_musl_entry(space, module, pc)))
        return rule_of_kind(RULE_OUTERMOST);
    if (!exact && unwind_known.is_coroutine_entry != NULL && unwind_known.is_coroutine_entry(pc))
        return rule_of_kind(RULE_COROUTINE);
    if (!exact && !arch_follows_call(space, pc, &(uintptr_t){0})) {
        if (starts_function(module, pc))
            return rule_of_kind(RULE_PLANTED);
        /* Boost.Context's fibers return to a stub that only exits. */
        if (scan_is_dead_end(space, pc))
            return rule_of_kind(RULE_COROUTINE);
    }
    return rule_scan(space, pc, exact, LONG_SCAN);
}

unwind_rule rule_learn(const struct unwind_space *space, const struct unwind_module *module,
                       uintptr_t pc, bool exact, struct unwind_range *reach) {
    *reach = (struct unwind_range){0};
    if (pc == unwind_known.coroutine_entry)
        return rule_of_kind(RULE_COROUTINE);
    /* A call that never returns can be a function's last instruction. */
    uintptr_t address = exact ? pc : pc - 1;
    struct row row;
    enum row_status status = table_find_row(module, address, &row);
    if (status == ROW_NO_ENTRY)
        return arch_is_signal_trampoline(space, pc, exact)
                   ? rule_of_kind(RULE_SIGNAL)
                   : rule_from_code(space, module, pc, exact);
    bool is_ordinary = status == ROW_FOUND && !row.is_signal_frame;
    unwind_rule rule = is_ordinary ? rule_from_row(&row) : rule_of_kind(RULE_ROW);
    /* On aarch64, libunwind does not say which entries are signal frames. None fits a rule. */
    bool may_be_signal_frame =
        row.is_signal_frame || (ARCH_HAS_LINK_REGISTER && rule_kind(rule) == RULE_ROW);
    if (may_be_signal_frame && arch_is_signal_trampoline(space, pc, exact))
        return rule_of_kind(RULE_SIGNAL);
    if (row.function == unwind_known.coroutine_entry)
        return rule_of_kind(RULE_OUTERMOST);
    if (is_ordinary && !may_be_signal_frame && !range_holds(row.code, unwind_known.coroutine_entry))
        *reach = row.code;
    return rule;
}

bool unwind_is_first_frame(const struct unwind_module *module, uintptr_t address,
                           uintptr_t start_routine) {
    struct row row;
    return table_find_row(module, address, &row) == ROW_FOUND &&
           (row.saved[ARCH_RETURN].kind == LOCATION_UNDEFINED || row.function == start_routine);
}

static bool keeps_frame_pointer(const struct unwind_module *module, uintptr_t function) {
    struct fde fde;
    struct row row;
    return table_find_entry(module, function, &fde) && row_find(&fde, fde.end - 1, &row) &&
           row.has_used_fp;
}

/* Code that leaves the frame pointer alone shows the record of some function further out. If the
 * call went to a function with a table and a record, it is that one's, and frames were skipped.
 * A scan gets there rightly, after a tail call. */
static enum rule_arrival judge_arrival(const struct unwind_space *space,
                                       const struct unwind_module *module, uintptr_t pc,
                                       enum rule_kind kind) {
    if (kind == RULE_SIGNAL || kind == RULE_COROUTINE)
        return ARRIVAL_PLAUSIBLE;
    uintptr_t target = 0;
    if (!arch_follows_call(space, pc, &target))
        return ARRIVAL_IMPLAUSIBLE;
    return keeps_frame_pointer(module, target) ? ARRIVAL_BY_SCAN_ONLY : ARRIVAL_PLAUSIBLE;
}

unwind_rule rule_test_arrival(const struct unwind_space *space, const struct unwind_module *module,
                              uintptr_t pc, unwind_rule rule) {
    enum rule_arrival arrival = judge_arrival(space, module, pc, rule_kind(rule));
    return rule | (unwind_rule)arrival << RULE_ARRIVAL_SHIFT;
}
