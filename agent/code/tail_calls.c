#include "agent/code/tail_calls.h"

#include <string.h>

#include "agent/base/sys.h"

#ifdef __x86_64__
enum { CALL = 0xe8, INDIRECT = 0xff, CALL_BY_SLOT = 0x15, JUMP_BY_SLOT = 0x25, BND = 0xf2 };
enum { SLOT_INSTRUCTION_SIZE = 6, LONGEST_THUNK = 32 };

/* Of an instruction that ends at `end`, with `operand` as its last four bytes. */
static uintptr_t relative_address(uintptr_t end, const uint8_t *operand) {
    int32_t distance;
    memcpy(&distance, operand, sizeof distance);
    return end + (uintptr_t)(intptr_t)distance;
}

static uintptr_t read_slot(uintptr_t slot) {
    uintptr_t target;
    return sys_read_memory(slot, &target, sizeof target) ? target : 0;
}

/* Where an entry of a procedure linkage table leads. Any other address is returned as it is. */
static uintptr_t follow_stub(uintptr_t address) {
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    uint8_t code[sizeof endbr64 + 1 + SLOT_INSTRUCTION_SIZE];
    if (!sys_read_memory(address, code, sizeof code))
        return 0;
    size_t at = memcmp(code, endbr64, sizeof endbr64) == 0 ? sizeof endbr64 : 0;
    at += code[at] == BND;
    if (code[at] != INDIRECT || code[at + 1] != JUMP_BY_SLOT)
        return address;
    return read_slot(relative_address(address + at + SLOT_INSTRUCTION_SIZE, code + at + 2));
}

static uintptr_t called_before(uintptr_t return_address) {
    uint8_t code[SLOT_INSTRUCTION_SIZE];
    if (!sys_read_memory(return_address - sizeof code, code, sizeof code))
        return 0;
    uintptr_t operand = relative_address(return_address, code + 2);
    if (code[0] == INDIRECT && code[1] == CALL_BY_SLOT)
        return read_slot(operand);
    return code[1] == CALL ? follow_stub(operand) : 0;
}

/* Short, and without a call. An operand that looks like one only adds a frame that was there. */
static bool is_thunk(const struct unwind_module *module, uintptr_t function) {
    uint8_t code[LONGEST_THUNK];
    if (unwind_is_first_frame(module, function + sizeof code, function) ||
        !sys_read_memory(function, code, sizeof code))
        return false;
    for (size_t i = 0; i + 1 < sizeof code; i++)
        if (code[i] == CALL || (code[i] == INDIRECT && code[i + 1] == CALL_BY_SLOT))
            return !unwind_is_first_frame(module, function + i, function);
    return true;
}

/* Bytes that only look like a call do not lead to the very start of a function. */
unwind_frame tail_calls_lost_frame(uintptr_t return_address) {
    uintptr_t function = called_before(return_address);
    struct unwind_module module;
    bool is_lost =
        function != 0 && modules_find(function, true, &module) && module.id != modules_agent_id() &&
        unwind_is_first_frame(&module, function, function) && !is_thunk(&module, function);
    modules_end_walk();
    return is_lost ? modules_frame_at(function, true) : 0;
}
#else
unwind_frame tail_calls_lost_frame(uintptr_t return_address) {
    (void)return_address;
    return 0;
}
#endif
