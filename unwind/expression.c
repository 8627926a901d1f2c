#include "unwind/step.h"

/* DW_OP_* */
enum {
    OP_DEREF = 0x06,
    OP_CONST_U8 = 0x08,
    OP_CONST_S8 = 0x09,
    OP_CONST_U16 = 0x0a,
    OP_CONST_S16 = 0x0b,
    OP_CONST_U32 = 0x0c,
    OP_CONST_S32 = 0x0d,
    OP_CONST_ULEB = 0x10,
    OP_CONST_SLEB = 0x11,
    OP_DROP = 0x13,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MULTIPLY = 0x1e,
    OP_PLUS = 0x22,
    OP_PLUS_CONST = 0x23,
    OP_SHIFT_LEFT = 0x24,
    OP_AT_LEAST = 0x2a,
    OP_LITERAL_0 = 0x30,
    OP_LITERAL_31 = 0x4f,
    OP_REGISTER_0 = 0x70,
    OP_REGISTER_31 = 0x8f,
    OP_ANY_REGISTER = 0x92,
};

enum { STACK_SIZE = 8, LONGEST_EXPRESSION = 256 };

struct evaluation {
    struct cursor code;
    uintptr_t stack[STACK_SIZE];
    size_t depth;
};

static uintptr_t pop(struct evaluation *state) {
    return state->depth > 0 ? state->stack[--state->depth] : cursor_fail(&state->code);
}

static void push(struct evaluation *state, uintptr_t value) {
    if (state->depth == STACK_SIZE)
        cursor_fail(&state->code);
    else
        state->stack[state->depth++] = value;
}

static uintptr_t combine(struct evaluation *state, uint8_t opcode) {
    uintptr_t right = pop(state);
    uintptr_t left = pop(state);
    switch (opcode) {
    case OP_AND:
        return left & right;
    case OP_MINUS:
        return left - right;
    case OP_MULTIPLY:
        return left * right;
    case OP_PLUS:
        return left + right;
    case OP_SHIFT_LEFT:
        return right < 64 ? left << right : 0;
    case OP_AT_LEAST:
        return (intptr_t)left >= (intptr_t)right;
    default:
        return cursor_fail(&state->code);
    }
}

static uintptr_t compute(struct evaluation *state, uint8_t opcode) {
    struct cursor *code = &state->code;
    switch (opcode) {
    case OP_LITERAL_0 ... OP_LITERAL_31:
        return opcode - OP_LITERAL_0;
    case OP_CONST_U8:
        return cursor_unsigned(code, 1);
    case OP_CONST_S8:
        return (uintptr_t)(int8_t)cursor_unsigned(code, 1);
    case OP_CONST_U16:
        return cursor_unsigned(code, 2);
    case OP_CONST_S16:
        return (uintptr_t)(int16_t)cursor_unsigned(code, 2);
    case OP_CONST_U32:
        return cursor_unsigned(code, 4);
    case OP_CONST_S32:
        return (uintptr_t)(int32_t)cursor_unsigned(code, 4);
    case OP_CONST_ULEB:
        return cursor_uleb(code);
    case OP_CONST_SLEB:
        return cursor_sleb(code);
    case OP_PLUS_CONST: {
        uintptr_t operand = cursor_uleb(code);
        return pop(state) + operand;
    }
    default:
        return combine(state, opcode);
    }
}

enum step_result step_evaluate(struct cursor code, struct memory *memory,
                               const struct registers *registers, const uintptr_t *base,
                               uintptr_t *value) {
    if (code.end - code.at > LONGEST_EXPRESSION)
        return STEP_BAD_FRAME;
    struct evaluation state = {.code = code};
    if (base != NULL)
        push(&state, *base);
    while (state.code.at < state.code.end) {
        uint8_t opcode = cursor_byte(&state.code);
        uintptr_t operand = 0;
        if ((opcode >= OP_REGISTER_0 && opcode <= OP_REGISTER_31) || opcode == OP_ANY_REGISTER) {
            uint64_t number = opcode == OP_ANY_REGISTER ? cursor_uleb(&state.code)
                                                        : (uint64_t)opcode - OP_REGISTER_0;
            enum step_result result = arch_read_constant_register(number, &operand)
                                          ? STEP_DONE
                                          : step_read_register(registers, number, &operand);
            if (result != STEP_DONE)
                return result;
            push(&state, operand + cursor_sleb(&state.code));
        } else if (opcode == OP_DEREF) {
            if (!memory_read(memory, pop(&state), &operand))
                return STEP_BAD_MEMORY;
            push(&state, operand);
        } else if (opcode == OP_DROP) {
            pop(&state);
        } else {
            push(&state, compute(&state, opcode));
        }
    }
    uintptr_t top = pop(&state);
    if (state.code.failed)
        return STEP_UNSUPPORTED;
    *value = top;
    return STEP_DONE;
}
