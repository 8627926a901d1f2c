/* The JIT owns its tables, and may free one while a walk in another thread reads it. So an entry is
 * read from a copy, which costs system calls, and what it said is cached. */
#include "unwind/generated.h"

#include "unwind/rule_cache.h"
#include "unwind/rule_learn.h"
#include "unwind/setup.h"

enum { LARGEST_CIE = 256, LARGEST_FDE = 8192, MOST_SKIPPED_RECORDS = 64 };

/* How a record of .eh_frame starts. */
struct record_head {
    uint32_t length;       /* of all that follows it */
    uint32_t cie_distance; /* back from this field; 0 in a CIE */
};

struct entry_copy {
    uint8_t cie[LARGEST_CIE];
    struct record_head head;
    uint8_t rest[LARGEST_FDE - sizeof(struct record_head)];
};

static size_t size_of(struct record_head head) {
    return sizeof head.length + (size_t)head.length;
}

static bool read_head(const struct unwind_space *space, uintptr_t record,
                      struct record_head *head) {
    return space->read_memory(record, head, sizeof *head) && size_of(*head) > sizeof *head;
}

static bool copy_entry(const struct unwind_space *space, uintptr_t record, struct entry_copy *copy,
                       struct fde *fde) {
    if (!read_head(space, record, &copy->head) || size_of(copy->head) > LARGEST_FDE)
        return false;
    uintptr_t cie = record + sizeof copy->head.length - copy->head.cie_distance;
    struct record_head cie_head;
    if (!read_head(space, cie, &cie_head) || size_of(cie_head) > LARGEST_CIE)
        return false;
    /* The CIE goes right before the FDE, so that the section has no byte that was not read. */
    size_t cie_size = size_of(cie_head);
    if (!space->read_memory(cie, copy->cie + LARGEST_CIE - cie_size, cie_size) ||
        !space->read_memory(record + sizeof copy->head, copy->rest,
                            size_of(copy->head) - sizeof copy->head))
        return false;
    copy->head.cie_distance = (uint32_t)(cie_size + sizeof copy->head.length);
    uintptr_t at = (uintptr_t)copy + offsetof(struct entry_copy, head);
    struct unwind_section section = {
        {at - cie_size, at + size_of(copy->head)}, record - cie_size, false};
    return eh_frame_read_fde(&section, at, fde);
}

bool unwind_next_generated(const struct unwind_space *space, uintptr_t *next,
                           struct unwind_generated *function) {
    struct record_head head;
    for (int skipped = 0; skipped < MOST_SKIPPED_RECORDS && read_head(space, *next, &head);
         skipped++) {
        uintptr_t record = *next;
        *next += size_of(head);
        struct entry_copy copy;
        struct fde fde;
        if (head.cie_distance != 0 && copy_entry(space, record, &copy, &fde) &&
            fde.start < fde.end) {
            *function = (struct unwind_generated){{fde.start, fde.end}, record, 0};
            return true;
        }
    }
    return false;
}

static bool find_function(uintptr_t address, struct unwind_generated *function) {
    return unwind_known.find_generated != NULL && unwind_known.find_generated(address, function);
}

static bool copy_entry_of(const struct unwind_space *space, const struct unwind_generated *function,
                          struct entry_copy *copy, struct fde *fde) {
    return copy_entry(space, function->record, copy, fde) && fde->start == function->code.start &&
           fde->end == function->code.end;
}

/* Not inlined, so that only a miss pays for the large frame. */
static __attribute__((noinline)) unwind_rule learn(const struct unwind_space *space,
                                                   const struct unwind_generated *function,
                                                   uintptr_t address) {
    struct entry_copy copy;
    struct fde fde;
    struct row row;
    if (!copy_entry_of(space, function, &copy, &fde) || !row_find(&fde, address, &row))
        return rule_of_kind(RULE_NO_TABLE);
    return row.is_signal_frame ? rule_of_kind(RULE_ROW) : rule_from_row(&row);
}

unwind_rule generated_rule(const struct unwind_space *space, uintptr_t address) {
    struct unwind_generated function;
    if (!find_function(address, &function))
        return rule_of_kind(RULE_NO_TABLE);
    unwind_frame key = function.serial + (address - function.code.start);
    unwind_rule rule;
    if (rule_cache_find(key, &rule) == 0) {
        rule = learn(space, &function, address);
        rule_cache_add(key, rule);
    }
    return rule;
}

enum step_result generated_step(struct memory *memory, struct registers *registers) {
    struct unwind_generated function;
    struct entry_copy copy;
    struct fde fde;
    if (!find_function(step_table_address(registers), &function) ||
        !copy_entry_of(memory->space, &function, &copy, &fde))
        return STEP_NO_TABLE;
    return step_by_row(memory, &fde, registers);
}
