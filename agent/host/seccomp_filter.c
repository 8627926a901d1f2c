/* Jumps only go forwards, so one pass covers every path. Each instruction is reached with a known
 * accumulator, or with an unknown one: an argument, or different values on different paths. */
#include "agent/host/seccomp_filter.h"

#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "agent/base/arch.h"

enum knowledge { UNREACHED, KNOWN, UNKNOWN };

struct accumulator {
    enum knowledge knowledge;
    uint32_t value;
};

struct paths {
    size_t length;
    struct accumulator at[BPF_MAXINSNS + 1]; /* the last stands for all that is out of range */
};

static void reach(struct paths *paths, size_t index, struct accumulator accumulator) {
    struct accumulator *there = &paths->at[index < paths->length ? index : paths->length];
    if (there->knowledge == UNREACHED)
        *there = accumulator;
    else if (accumulator.knowledge != KNOWN || accumulator.value != there->value)
        there->knowledge = UNKNOWN;
}

static struct accumulator compute(const struct sock_filter *step, struct accumulator before,
                                  long number) {
    if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k == offsetof(struct seccomp_data, nr))
        return (struct accumulator){KNOWN, (uint32_t)number};
    if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k == offsetof(struct seccomp_data, arch))
        return (struct accumulator){KNOWN, ARCH_AUDIT_ID};
    if (step->code == (BPF_ALU | BPF_AND | BPF_K))
        return (struct accumulator){before.knowledge, before.value & step->k};
    unsigned class = BPF_CLASS(step->code);
    bool keeps_accumulator = class == BPF_ST || class == BPF_STX || class == BPF_LDX;
    return keeps_accumulator ? before : (struct accumulator){UNKNOWN, 0};
}

static bool condition_holds(const struct sock_filter *step, uint32_t value) {
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        return (value & step->k) != 0;
    }
}

static void jump(struct paths *paths, size_t next, const struct sock_filter *step,
                 struct accumulator accumulator) {
    if (BPF_OP(step->code) == BPF_JA) {
        reach(paths, next + step->k, accumulator);
        return;
    }
    bool is_known = accumulator.knowledge == KNOWN && BPF_SRC(step->code) == BPF_K;
    if (!is_known || condition_holds(step, accumulator.value))
        reach(paths, next + step->jt, accumulator);
    if (!is_known || !condition_holds(step, accumulator.value))
        reach(paths, next + step->jf, accumulator);
}

static unsigned verdict_of(const struct sock_filter *step) {
    uint32_t action = BPF_RVAL(step->code) == BPF_K ? step->k & SECCOMP_RET_ACTION_FULL : 0;
    if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
        return SECCOMP_MAY_ALLOW;
    return action == SECCOMP_RET_ERRNO ? SECCOMP_MAY_FAIL : SECCOMP_MAY_KILL;
}

unsigned seccomp_filter_verdicts(const struct sock_fprog *program, long number) {
    unsigned verdicts = 0;
    struct paths paths;
    paths.length = program->len < BPF_MAXINSNS ? program->len : BPF_MAXINSNS;
    memset(paths.at, 0, (paths.length + 1) * sizeof paths.at[0]);
    paths.at[0].knowledge = KNOWN;
    for (size_t index = 0; index < paths.length; index++) {
        const struct sock_filter *step = &program->filter[index];
        struct accumulator accumulator = paths.at[index];
        if (accumulator.knowledge == UNREACHED)
            continue;
        if (BPF_CLASS(step->code) == BPF_JMP)
            jump(&paths, index + 1, step, accumulator);
        else if (BPF_CLASS(step->code) != BPF_RET)
            reach(&paths, index + 1, compute(step, accumulator, number));
        else
            verdicts |= verdict_of(step);
    }
    return verdicts | (paths.at[paths.length].knowledge != UNREACHED ? SECCOMP_MAY_KILL : 0);
}

static bool is_valid_arithmetic(const struct sock_filter *step) {
    unsigned operation = BPF_OP(step->code);
    bool has_constant = BPF_SRC(step->code) == BPF_K;
    if (operation == BPF_DIV)
        return !has_constant || step->k != 0;
    if (operation == BPF_LSH || operation == BPF_RSH)
        return !has_constant || step->k < 32;
    return operation == BPF_NEG ? has_constant : operation <= BPF_RSH || operation == BPF_XOR;
}

static bool is_valid_step(const struct sock_filter *step, size_t steps_after) {
    switch (step->code) {
    case BPF_LD | BPF_W | BPF_ABS:
        return step->k < sizeof(struct seccomp_data) && step->k % sizeof(uint32_t) == 0;
    case BPF_LD | BPF_MEM:
    case BPF_LDX | BPF_MEM:
    case BPF_ST:
    case BPF_STX:
        return step->k < BPF_MEMWORDS;
    case BPF_JMP | BPF_JA:
        return step->k < steps_after;
    case BPF_LD | BPF_LEN:
    case BPF_LDX | BPF_LEN:
    case BPF_LD: /* of a constant */
    case BPF_LDX:
    case BPF_MISC | BPF_TAX:
    case BPF_MISC | BPF_TXA:
    case BPF_RET | BPF_K:
    case BPF_RET | BPF_A:
        return true;
    default:
        if (step->code > UINT8_MAX)
            return false;
        if (BPF_CLASS(step->code) == BPF_ALU)
            return is_valid_arithmetic(step);
        return BPF_CLASS(step->code) == BPF_JMP && BPF_OP(step->code) >= BPF_JEQ &&
               BPF_OP(step->code) <= BPF_JSET && step->jt < steps_after && step->jf < steps_after;
    }
}

/* `unset` has a bit for each word of memory that some path to that instruction has not stored. */
static bool loads_only_what_it_stored(const struct sock_fprog *program) {
    uint16_t unset[BPF_MAXINSNS + 1] = {UINT16_MAX};
    for (size_t next = 1; next <= program->len; next++) {
        const struct sock_filter *step = &program->filter[next - 1];
        uint16_t words = unset[next - 1];
        if ((step->code == (BPF_LD | BPF_MEM) || step->code == (BPF_LDX | BPF_MEM)) &&
            (words >> step->k & 1) != 0)
            return false;
        if (step->code == BPF_ST || step->code == BPF_STX)
            words &= (uint16_t) ~(1U << step->k);
        if (step->code == (BPF_JMP | BPF_JA)) {
            unset[next + step->k] |= words;
        } else if (BPF_CLASS(step->code) == BPF_JMP) {
            unset[next + step->jt] |= words;
            unset[next + step->jf] |= words;
        } else {
            unset[next] |= words;
        }
    }
    return true;
}

bool seccomp_filter_is_valid(const struct sock_fprog *program) {
    for (size_t index = 0; index < program->len; index++)
        if (!is_valid_step(&program->filter[index], program->len - index - 1))
            return false;
    return BPF_CLASS(program->filter[program->len - 1].code) == BPF_RET &&
           loads_only_what_it_stored(program);
}
