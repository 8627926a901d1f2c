#include "unwind/row.h"

/* DW_CFA_*. The last three hold an operand in their low six bits. */
enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_1 = 0x02,
    CFA_ADVANCE_2 = 0x03,
    CFA_ADVANCE_4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEFINE = 0x0c,
    CFA_DEFINE_REGISTER = 0x0d,
    CFA_DEFINE_OFFSET = 0x0e,
    CFA_DEFINE_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_SIGNED = 0x11,
    CFA_DEFINE_SIGNED = 0x12,
    CFA_DEFINE_OFFSET_SIGNED = 0x13,
    CFA_VALUE_OFFSET = 0x14,
    CFA_VALUE_OFFSET_SIGNED = 0x15,
    CFA_VALUE_EXPRESSION = 0x16,
    CFA_TOGGLE_RETURN_SIGNING_WITH_PC = 0x2c,
    CFA_TOGGLE_RETURN_SIGNING = 0x2d,
    CFA_ARGUMENTS_SIZE = 0x2e,
    CFA_ADVANCE = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_MASK = 0x3f,
};

enum { MOST_REMEMBERED = 8 };

struct interpreter {
    const struct fde *fde;
    struct cursor code;
    uintptr_t address;
    uintptr_t previous_address;
    struct row *row;
    struct row initial;
    struct row remembered[MOST_REMEMBERED];
    size_t remembered_count;
};

static int32_t narrow(struct interpreter *state, uint64_t value) {
    if ((int64_t)value != (int32_t)value)
        cursor_fail(&state->code);
    return (int32_t)value;
}

static int32_t read_factored(struct interpreter *state, bool is_signed) {
    return narrow(state, cursor_leb(&state->code, is_signed) * state->fde->data_factor);
}

static int32_t read_register(struct interpreter *state) {
    uint64_t number = cursor_uleb(&state->code);
    return (int32_t)(number < ARCH_REGISTERS ? number : cursor_fail(&state->code));
}

static int32_t read_expression(struct interpreter *state) {
    int32_t reference = narrow(state, state->code.at - state->fde->instructions.at);
    cursor_take(&state->code, cursor_uleb(&state->code));
    return reference;
}

struct cursor row_expression(const struct fde *fde, int32_t reference) {
    struct cursor cursor = cursor_at(fde->tables, fde->instructions.at + (uintptr_t)reference);
    return cursor_take(&cursor, cursor_uleb(&cursor));
}

/* Higher columns are vector registers, which no walk needs. */
static void set_column(struct interpreter *state, uint64_t column, struct location location) {
    if (column < ARCH_REGISTERS)
        state->row->saved[column] = location;
}

static struct location initial_location(const struct interpreter *state, uint64_t column) {
    return column < ARCH_REGISTERS ? state->initial.saved[column] : (struct location){0};
}

static struct location read_location(struct interpreter *state, uint8_t opcode, uint64_t column) {
    switch (opcode) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_SIGNED:
        return (struct location){LOCATION_AT_OFFSET,
                                 read_factored(state, opcode == CFA_OFFSET_SIGNED)};
    case CFA_VALUE_OFFSET:
    case CFA_VALUE_OFFSET_SIGNED:
        return (struct location){LOCATION_IS_OFFSET,
                                 read_factored(state, opcode == CFA_VALUE_OFFSET_SIGNED)};
    case CFA_RESTORE_EXTENDED:
        return initial_location(state, column);
    case CFA_UNDEFINED:
        return (struct location){LOCATION_UNDEFINED, 0};
    case CFA_SAME_VALUE:
        return (struct location){LOCATION_SAME, 0};
    case CFA_REGISTER:
        return (struct location){LOCATION_IN_REGISTER, narrow(state, cursor_uleb(&state->code))};
    case CFA_EXPRESSION:
        return (struct location){LOCATION_AT_EXPRESSION, read_expression(state)};
    case CFA_VALUE_EXPRESSION:
        return (struct location){LOCATION_IS_EXPRESSION, read_expression(state)};
    default:
        cursor_fail(&state->code);
        return (struct location){0};
    }
}

static void read_base_register(struct interpreter *state) {
    state->row->base_register = read_register(state);
    state->row->has_used_fp |= state->row->base_register == ARCH_FP;
}

static void advance(struct interpreter *state, uint64_t distance) {
    state->previous_address = state->address;
    state->address += distance * state->fde->code_factor;
}

static void remember(struct interpreter *state) {
    if (state->remembered_count == MOST_REMEMBERED)
        cursor_fail(&state->code);
    else
        state->remembered[state->remembered_count++] = *state->row;
}

static void recall(struct interpreter *state) {
    bool has_used_fp = state->row->has_used_fp;
    if (state->remembered_count == 0)
        cursor_fail(&state->code);
    else
        *state->row = state->remembered[--state->remembered_count];
    state->row->has_used_fp = has_used_fp;
}

static void run_extended(struct interpreter *state, uint8_t opcode) {
    struct cursor *code = &state->code;
    struct row *row = state->row;
    switch (opcode) {
    case CFA_NOP:
    case CFA_TOGGLE_RETURN_SIGNING_WITH_PC:
    case CFA_TOGGLE_RETURN_SIGNING: /* every return address is stripped */
        break;
    case CFA_ADVANCE_1:
        advance(state, cursor_unsigned(code, 1));
        break;
    case CFA_ADVANCE_2:
        advance(state, cursor_unsigned(code, 2));
        break;
    case CFA_ADVANCE_4:
        advance(state, cursor_unsigned(code, 4));
        break;
    case CFA_REMEMBER_STATE:
        remember(state);
        break;
    case CFA_RESTORE_STATE:
        recall(state);
        break;
    case CFA_DEFINE:
        read_base_register(state);
        row->base_offset = narrow(state, cursor_uleb(code));
        break;
    case CFA_DEFINE_SIGNED:
        read_base_register(state);
        row->base_offset = read_factored(state, true);
        break;
    case CFA_DEFINE_REGISTER:
        read_base_register(state);
        break;
    case CFA_DEFINE_OFFSET:
        row->base_offset = narrow(state, cursor_uleb(code));
        break;
    case CFA_DEFINE_OFFSET_SIGNED:
        row->base_offset = read_factored(state, true);
        break;
    case CFA_DEFINE_EXPRESSION:
        row->base_register = ROW_BASE_IS_EXPRESSION;
        row->base_expression = read_expression(state);
        break;
    case CFA_ARGUMENTS_SIZE:
        cursor_uleb(code);
        break;
    default: {
        uint64_t column = cursor_uleb(code);
        set_column(state, column, read_location(state, opcode, column));
    }
    }
}

static bool run(struct interpreter *state, struct cursor code, uintptr_t address) {
    state->code = code;
    while (state->code.at < state->code.end && state->address <= address) {
        uint8_t opcode = cursor_byte(&state->code);
        uint8_t operand = opcode & CFA_OPERAND_MASK;
        switch (opcode & ~CFA_OPERAND_MASK) {
        case CFA_ADVANCE:
            advance(state, operand);
            break;
        case CFA_OFFSET:
            set_column(state, operand,
                       (struct location){LOCATION_AT_OFFSET, read_factored(state, false)});
            break;
        case CFA_RESTORE:
            set_column(state, operand, initial_location(state, operand));
            break;
        default:
            run_extended(state, opcode);
        }
    }
    return !state->code.failed;
}

bool row_move_return_column(uint64_t column, struct row *row) {
    if (column >= ARCH_REGISTERS)
        return false;
    if (column != ARCH_RETURN && row->saved[column].kind == LOCATION_SAME)
        row->saved[ARCH_RETURN] = (struct location){LOCATION_IN_REGISTER, (int32_t)column};
    else
        row->saved[ARCH_RETURN] = row->saved[column];
    return true;
}

bool row_find(const struct fde *fde, uintptr_t address, struct row *row) {
    *row = (struct row){.base_register = ROW_BASE_UNSET,
                        .is_signal_frame = fde->is_signal_frame,
                        .function = fde->start};
    struct interpreter state;
    state.fde = fde;
    state.address = fde->start;
    state.previous_address = fde->start;
    state.row = row;
    state.initial = *row;
    state.remembered_count = 0;
    if (!run(&state, fde->initial_instructions, address))
        return false;
    state.initial = *row;
    if (!run(&state, fde->instructions, address))
        return false;
    row->code = (struct unwind_range){state.address, fde->end};
    if (state.address > address)
        row->code = (struct unwind_range){state.previous_address,
                                          state.address < fde->end ? state.address : fde->end};
    return row->base_register != ROW_BASE_UNSET && row_move_return_column(fde->return_column, row);
}
