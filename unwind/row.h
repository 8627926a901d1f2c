/* Runs an FDE's instructions up to an address. The result is one row of the table: how to get the
 * frame's base (the CFA) and each of the caller's registers. Signal-safe. */
#ifndef XAGENT_UNWIND_ROW_H
#define XAGENT_UNWIND_ROW_H

#include "unwind/arch.h"
#include "unwind/eh_frame.h"

enum location_kind {
    LOCATION_SAME,
    LOCATION_UNDEFINED,
    LOCATION_AT_OFFSET, /* from the base */
    LOCATION_IS_OFFSET,
    LOCATION_IN_REGISTER,
    LOCATION_AT_EXPRESSION, /* the value is an argument for row_expression */
    LOCATION_IS_EXPRESSION,
};

struct location {
    enum location_kind kind;
    int32_t value;
};

enum { ROW_BASE_UNSET = -1, ROW_BASE_IS_EXPRESSION = -2 };

struct row {
    int32_t base_register; /* or one of ROW_BASE_* */
    int32_t base_offset;
    int32_t base_expression;
    bool has_used_fp; /* this row or an earlier one has its base in the frame pointer */
    bool is_signal_frame;
    uintptr_t function;       /* where its entry starts */
    struct unwind_range code; /* where it holds, at run time */
    struct location saved[ARCH_REGISTERS];
};

enum row_status { ROW_FOUND, ROW_NO_ENTRY, ROW_MALFORMED };

/* False if the instructions are malformed or unknown. */
bool row_find(const struct fde *fde, uintptr_t address, struct row *row);

/* Some assembly keeps its return address in another column, as aarch64's rawmemchr does. This moves
 * it to ARCH_RETURN, and returns false if there is no such column. */
bool row_move_return_column(uint64_t column, struct row *row);

struct cursor row_expression(const struct fde *fde, int32_t reference);

#endif
