#include "unwind/scan_path.h"

#ifdef __aarch64__
#include <signal.h>
#include <sys/auxv.h>

#include "unwind/setup.h"

enum { INSTRUCTION_SIZE = 4 };

/* An instruction is of a kind if its bits under the mask have the value. */
struct pattern {
    uint32_t mask;
    uint32_t value;
};

static const struct pattern call = {0xfc000000, 0x94000000};
static const struct pattern call_register = {0xfefff000, 0xd63f0000}; /* also authenticated */
static const struct pattern jump = {0xfc000000, 0x14000000};
static const struct pattern jump_x17 = {0xffffffff, 0xd61f0220};
static const struct pattern return_to_link = {0xffffffff, 0xd65f03c0};
static const struct pattern return_authenticated = {0xfffffbff, 0xd65f0bff};
static const struct pattern other_register_branch = {0xfe000000, 0xd6000000};
static const struct pattern branch_on_flags = {0xff000000, 0x54000000};
static const struct pattern branch_on_zero = {0x7e000000, 0x34000000};
static const struct pattern branch_on_bit = {0x7e000000, 0x36000000};
static const struct pattern breakpoint = {0xffe0001f, 0xd4200000};
static const struct pattern undefined = {0xffff0000, 0x00000000};
static const struct pattern add_immediate = {0xbf800000, 0x91000000}; /* or subtract */
static const struct pattern add_register_to_sp = {0xbfe0001f, 0x8b20001f};
static const struct pattern mask_into_sp = {0xff80001f, 0x9200001f};
static const struct pattern pair_access = {0x3a000000, 0x28000000};
static const struct pattern single_access = {0x3b200000, 0x38000000};
static const struct pattern scaled_access = {0xff800000, 0xf9000000};
static const struct pattern system_or_branch = {0x1c000000, 0x14000000};

static bool is(uint32_t instruction, struct pattern pattern) {
    return (instruction & pattern.mask) == pattern.value;
}

static uint32_t field(uint32_t instruction, unsigned shift, unsigned width) {
    return instruction >> shift & ((UINT32_C(1) << width) - 1);
}

static int64_t signed_field(uint32_t instruction, unsigned shift, unsigned width) {
    return (int32_t)(instruction << (32 - shift - width)) >> (32 - width);
}

void arch_read_context(const ucontext_t *context, struct registers *registers) {
    for (size_t i = 0; i < ARCH_SP; i++)
        registers->value[i] = context->uc_mcontext.regs[i];
    registers->value[ARCH_SP] = context->uc_mcontext.sp;
    registers->pc = context->uc_mcontext.pc;
    registers->exact = true;
    registers->known = ALL_REGISTERS;
}

/* A frame that holds SVE vectors states its size in VG, the number of 64-bit words in a vector. */
bool arch_read_constant_register(uint64_t number, uintptr_t *value) {
    enum { VG = 46 };
    if (number != VG || (unwind_known.cpu_features & HWCAP_SVE) == 0)
        return false;
    register uintptr_t words __asm__("x0");
    __asm__ volatile(".inst 0x04e0e3e0" : "=r"(words)); /* cntd x0 */
    *value = words;
    return true;
}

uintptr_t arch_first_return_address(const struct registers *registers) {
    return registers->value[ARCH_RETURN];
}

/* sp and pc follow the 31 numbered registers. */
bool arch_step_signal(struct memory *memory, struct registers *registers) {
    uintptr_t saved =
        registers->value[ARCH_SP] + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    struct registers interrupted = {.exact = true, .known = ALL_REGISTERS};
    for (size_t i = 0; i < ARCH_REGISTERS; i++)
        if (!memory_read(memory, saved + i * WORD_SIZE, &interrupted.value[i]))
            return false;
    if (!memory_read(memory, saved + ARCH_REGISTERS * WORD_SIZE, &interrupted.pc))
        return false;
    *registers = interrupted;
    return true;
}

static bool code_is(const struct unwind_space *space, uintptr_t address, uint32_t first,
                    uint32_t second) {
    uint32_t code[2];
    return space->read_memory(address, code, sizeof code) && code[0] == first && code[1] == second;
}

bool arch_is_signal_trampoline(const struct unwind_space *space, uintptr_t pc, bool exact) {
    const uint32_t move_sigreturn = 0xd2801168;
    const uint32_t system_call = 0xd4000001;
    return code_is(space, pc, move_sigreturn, system_call) ||
           (exact && code_is(space, pc - INSTRUCTION_SIZE, move_sigreturn, system_call));
}

bool arch_follows_call(const struct unwind_space *space, uintptr_t return_address,
                       uintptr_t *target) {
    uintptr_t address = return_address - INSTRUCTION_SIZE;
    uint32_t instruction = 0;
    *target = 0;
    if (address % INSTRUCTION_SIZE != 0 ||
        !space->read_memory(address, &instruction, sizeof instruction))
        return false;
    if (is(instruction, call))
        *target = address + (uintptr_t)signed_field(instruction, 0, 26) * INSTRUCTION_SIZE;
    return is(instruction, call) || is(instruction, call_register);
}

static uint32_t fetch(struct memory *code, uintptr_t address) {
    uintptr_t word = 0;
    memory_read(code, address - address % WORD_SIZE, &word);
    return (uint32_t)(word >> address % WORD_SIZE * 8);
}

static struct scan_value *tracked(struct scan_path *path, uint32_t number) {
    return number >= ARCH_FP ? &path->registers[number] : NULL;
}

static struct scan_value get(struct scan_path *path, uint32_t number) {
    return tracked(path, number) != NULL ? *tracked(path, number) : (struct scan_value){0};
}

static void set(struct scan_path *path, uint32_t number, struct scan_value value) {
    if (tracked(path, number) != NULL)
        *tracked(path, number) = value;
}

static void transfer(struct scan_path *path, uint32_t instruction, uint32_t number,
                     struct scan_value address) {
    bool is_vector = field(instruction, 26, 1);
    bool is_load = field(instruction, 22, 1);
    if (is_vector || (number != ARCH_FP && number != ARCH_RETURN))
        return;
    if (is_load)
        set(path, number, scan_load(path, address));
    else
        scan_store(path, address, get(path, number));
}

/* The indexing modes of single and paired loads and stores are numbered alike. */
static struct scan_value take_address(struct scan_path *path, uint32_t instruction, uint32_t mode,
                                      int64_t offset) {
    enum { POST_INDEX = 1, PRE_INDEX = 3 };
    uint32_t number = field(instruction, 5, 5);
    struct scan_value base = get(path, number);
    if (mode == POST_INDEX || mode == PRE_INDEX)
        set(path, number, scan_add(base, offset));
    return scan_add(base, mode == POST_INDEX ? 0 : offset);
}

static void apply_data(uint32_t instruction, struct scan_path *path) {
    uint32_t first = field(instruction, 0, 5);
    if (is(instruction, pair_access)) {
        uint32_t size_code = field(instruction, 30, 2);
        int64_t size = 4 << (field(instruction, 26, 1) ? size_code : size_code / 2);
        struct scan_value address = take_address(path, instruction, field(instruction, 23, 2),
                                                 signed_field(instruction, 15, 7) * size);
        transfer(path, instruction, first, address);
        transfer(path, instruction, field(instruction, 10, 5), scan_add(address, size));
    } else if (is(instruction, single_access)) {
        transfer(path, instruction, first,
                 take_address(path, instruction, field(instruction, 10, 2),
                              signed_field(instruction, 12, 9)));
    } else if (is(instruction, scaled_access)) {
        transfer(path, instruction, first,
                 take_address(path, instruction, 0, field(instruction, 10, 12) * WORD_SIZE));
    } else if (is(instruction, add_immediate)) {
        int64_t amount = (int64_t)field(instruction, 10, 12) << 12 * field(instruction, 22, 1);
        struct scan_value source = get(path, field(instruction, 5, 5));
        set(path, first, scan_add(source, field(instruction, 30, 1) ? -amount : amount));
    } else if (is(instruction, add_register_to_sp) || is(instruction, mask_into_sp) ||
               (first != ARCH_SP && !is(instruction, system_or_branch))) {
        set(path, first, (struct scan_value){0});
    }
}

/* A PLT's header pushes x16 and x30 shortly before its jump, and the resolver drops them. */
static bool enters_resolver(struct memory *code, uintptr_t address) {
    const uint32_t push_x16_and_link = 0xa9bf7bf0;
    return fetch(code, address - 4 * INSTRUCTION_SIZE) == push_x16_and_link;
}

enum scan_effect arch_simulate(struct memory *code, struct scan_path *path, uintptr_t *target) {
    uintptr_t address = path->pc;
    uint32_t instruction = fetch(code, address);
    path->pc += INSTRUCTION_SIZE;
    if (is(instruction, call) || is(instruction, jump))
        *target = address + (uintptr_t)signed_field(instruction, 0, 26) * INSTRUCTION_SIZE;
    if (is(instruction, call) || is(instruction, call_register))
        return SCAN_CALL;
    if (is(instruction, jump_x17) && enters_resolver(code, address))
        set(path, ARCH_SP, scan_add(get(path, ARCH_SP), 2 * WORD_SIZE));
    if (is(instruction, return_to_link) || is(instruction, return_authenticated) ||
        is(instruction, jump_x17))
        return SCAN_RETURN;
    if (is(instruction, other_register_branch) || is(instruction, breakpoint) ||
        is(instruction, undefined))
        return SCAN_LOST;
    if (is(instruction, jump))
        return SCAN_JUMP;
    if (is(instruction, branch_on_flags) || is(instruction, branch_on_zero) ||
        is(instruction, branch_on_bit)) {
        unsigned width = is(instruction, branch_on_bit) ? 14 : 19;
        *target = address + (uintptr_t)signed_field(instruction, 5, width) * INSTRUCTION_SIZE;
        return SCAN_BRANCH;
    }
    apply_data(instruction, path);
    return SCAN_NEXT;
}
#endif
