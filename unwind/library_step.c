/* unw_reg_states_iterate gives a function's rows, and unw_apply_reg_state steps by one of them.
 * Together they are unw_step without its guesses, and with a chance to check the row in between. */
#include "unwind/library.h"
#include "unwind/library_api.h"
#include "unwind/library_imports.h"

#ifdef HAVE_LIBUNWIND
enum { BASE_COLUMN = LIBRARY_COLUMNS, BASE_OFFSET_COLUMN, ALL_COLUMNS };

/* A row as libunwind hands it out. library_load checks that it has this layout. */
struct library_row {
    unw_word_t return_column;
    uint8_t where[ALL_COLUMNS];
    unw_word_t value[ALL_COLUMNS];
};

enum where {
    WHERE_UNDEFINED,
    WHERE_SAME,
    WHERE_AT_OFFSET,
    WHERE_IN_REGISTER,
    WHERE_AT_EXPRESSION,
    WHERE_IS_EXPRESSION,
    WHERE_IS_BASE, /* what later versions start the stack pointer with */
};

/* libunwind takes the base for the caller's stack pointer, even where the table has a rule for it,
 * as longjmp's has. That rule is applied to this register, which no call preserves. */
enum { SPARE_REGISTER = 11 };

enum phase { PHASE_SEARCH, PHASE_READ_ROWS, PHASE_STEP };

/* libunwind fetches each byte of a table through access_memory, so these bound its loops. Reads
 * outside the tables may each be a system call. */
enum { MOST_TABLE_READS = 1 << 18, MOST_OTHER_READS = 256 };

struct request {
    const struct unwind_module *module;
    uintptr_t address;
    struct memory *memory; /* these two are NULL if only the row is wanted */
    const struct registers *callee;
    enum phase phase;
    unsigned table_reads;
    unsigned other_reads;
    enum row_status status;
    enum step_result failure;
    struct row *row;
    struct library_row library_row;
    unw_cursor_t cursor;
};

struct library_api library_api;

bool library_is_usable(void) {
    return library_api.address_space != NULL && library_imports_are_usable();
}

static int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *procedure,
                          int need_unwind_info, void *argument) {
    struct request *request = argument;
    const struct eh_frame_index_entry *entries = NULL;
    size_t count = eh_frame_open_index(request->module, &entries);
    if (count == 0 || pc == UINTPTR_MAX)
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {
        .start_ip = pc,
        .end_ip = pc + 1,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti.segbase = request->module->eh_frame_hdr,
        .u.rti.table_data = (unw_word_t)entries,
        .u.rti.table_len = count * sizeof *entries / sizeof(unw_word_t),
    };
    int status = library_api.search_table(space, pc, &table, procedure, need_unwind_info, argument);
    if (status < 0 || procedure->unwind_info == NULL)
        return -UNW_ENOINFO;
    request->phase = PHASE_READ_ROWS;
    request->status = ROW_MALFORMED;
    request->row->function = procedure->start_ip;
    return 0;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *procedure, void *argument) {
    (void)space, (void)procedure, (void)argument;
}

static int find_dynamic_list(unw_addr_space_t space, unw_word_t *list, void *argument) {
    (void)space, (void)list, (void)argument;
    return -UNW_ENOINFO;
}

/* It reads whole aligned words, which can reach past the tables but not past their last page. */
static bool is_in_tables(struct unwind_range tables, uintptr_t address) {
    return address % WORD_SIZE == 0 && address < tables.end && address + WORD_SIZE > tables.start;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value,
                         int is_write, void *argument) {
    (void)space;
    struct request *request = argument;
    if (is_write || request->table_reads > MOST_TABLE_READS ||
        request->other_reads > MOST_OTHER_READS || !library_imports_are_usable())
        return -UNW_EINVAL;
    if (is_in_tables(request->module->tables, address)) {
        request->table_reads++;
        *value = memory_load(address);
        return 0;
    }
    request->other_reads++;
    *value = 0;
    /* A search also fetches the address of the function's exception handler, which we never use. */
    if (request->phase != PHASE_STEP)
        return request->phase == PHASE_SEARCH ? 0 : -UNW_EINVAL;
    if (memory_read(request->memory, address, value))
        return 0;
    request->failure = STEP_BAD_MEMORY;
    return -UNW_EINVAL;
}

/* libunwind numbers registers as DWARF does, and aarch64's pc follows them. */
static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int is_write, void *argument) {
    (void)space;
    struct request *request = argument;
    if (is_write)
        return -UNW_EREADONLYREG;
    *value = 0;
    if (number == (ARCH_HAS_LINK_REGISTER ? ARCH_REGISTERS : ARCH_RETURN)) {
        *value = request->address;
    } else if (request->callee != NULL &&
               step_read_register(request->callee, number, value) != STEP_DONE) {
        request->failure = STEP_LOST_REGISTER;
        return -UNW_EBADREG;
    }
    return 0;
}

unw_accessors_t library_accessors = {
    .find_proc_info = find_procedure,
    .put_unwind_info = release_procedure,
    .get_dyn_info_list_addr = find_dynamic_list,
    .access_mem = access_memory,
    .access_reg = access_register,
};

/* Applying a row, libunwind indexes arrays by its register numbers and aborts if it has no base. */
static bool is_sound(const struct library_row *row) {
    for (size_t i = 0; i <= BASE_COLUMN; i++)
        if (row->where[i] == WHERE_IN_REGISTER && row->value[i] >= LIBRARY_COLUMNS)
            return false;
    return row->where[BASE_COLUMN] == WHERE_IN_REGISTER ||
           row->where[BASE_COLUMN] == WHERE_AT_EXPRESSION;
}

static bool fits_in_row(unw_word_t value) {
    return (int64_t)value == (int32_t)value;
}

static bool translate(const struct library_row *from, struct row *row) {
    static const enum location_kind kinds[] = {
        [WHERE_UNDEFINED] = LOCATION_UNDEFINED,
        [WHERE_SAME] = LOCATION_SAME,
        [WHERE_AT_OFFSET] = LOCATION_AT_OFFSET,
        [WHERE_IN_REGISTER] = LOCATION_IN_REGISTER,
        [WHERE_AT_EXPRESSION] = LOCATION_AT_EXPRESSION,
        [WHERE_IS_EXPRESSION] = LOCATION_IS_EXPRESSION,
        [WHERE_IS_BASE] = LOCATION_SAME,
    };
    for (size_t i = 0; i < ARCH_REGISTERS; i++) {
        if (from->where[i] > WHERE_IS_BASE ||
            (from->where[i] == WHERE_AT_OFFSET && !fits_in_row(from->value[i])))
            return false;
        row->saved[i] = (struct location){kinds[from->where[i]], (int32_t)from->value[i]};
    }
    row->base_register = from->where[BASE_COLUMN] == WHERE_IN_REGISTER
                             ? (int32_t)from->value[BASE_COLUMN]
                             : ROW_BASE_IS_EXPRESSION;
    row->base_offset = (int32_t)from->value[BASE_OFFSET_COLUMN];
    return fits_in_row(from->value[BASE_OFFSET_COLUMN]) &&
           row_move_return_column(from->return_column, row);
}

static int keep_wanted_row(void *argument, void *state, size_t size, unw_word_t start,
                           unw_word_t end) {
    struct request *request = argument;
    struct unwind_range code = {start, end};
    if (!range_holds(code, request->address))
        return 0;
    if (size == sizeof request->library_row) {
        request->library_row = *(const struct library_row *)state;
        request->row->code = code;
        if (is_sound(state) && translate(state, request->row))
            request->status = ROW_FOUND;
    }
    return -UNW_ESTOPUNWIND;
}

static enum row_status find_row(struct request *request) {
    *request->row = (struct row){0};
    request->status = ROW_NO_ENTRY;
    if (library_api.init_remote(&request->cursor, library_api.address_space, request) < 0)
        return ROW_MALFORMED;
    library_api.reg_states_iterate(&request->cursor, keep_wanted_row, request);
    /* On aarch64 it would look at the code, not at the table. */
    request->row->is_signal_frame =
        !ARCH_HAS_LINK_REGISTER && library_api.is_signal_frame(&request->cursor) > 0;
    return request->status;
}

enum row_status library_find_row(const struct unwind_module *module, uintptr_t address,
                                 struct row *row) {
    return find_row(&(struct request){.module = module, .address = address, .row = row});
}

static bool recover(struct request *request, int number, uintptr_t base, uintptr_t *value) {
    unw_save_loc_t slot;
    if (request->row->saved[number].kind == LOCATION_AT_EXPRESSION &&
        library_api.get_save_loc(&request->cursor, number, &slot) == 0 &&
        slot.type == UNW_SLT_MEMORY &&
        step_is_already_restored(request->row, request->callee, number, base, slot.u.addr))
        return step_read_register(request->callee, number, value) == STEP_DONE;
    return library_api.get_reg(&request->cursor, number, value) == 0;
}

static enum step_result apply_row(struct request *request, struct registers *caller) {
    const struct row *row = request->row;
    struct library_row *state = &request->library_row;
    bool has_rule_for_sp = row->saved[ARCH_SP].kind != LOCATION_SAME;
    if (has_rule_for_sp) {
        state->where[SPARE_REGISTER] = state->where[ARCH_SP];
        state->value[SPARE_REGISTER] = state->value[ARCH_SP];
    }
    request->phase = PHASE_STEP;
    request->failure = STEP_UNSUPPORTED;
    uintptr_t base = 0;
    *caller = (struct registers){.exact = row->is_signal_frame, .known = REGISTER_BIT(ARCH_SP)};
    if (library_api.apply_reg_state(&request->cursor, state) < 0 ||
        library_api.get_reg(&request->cursor, UNW_REG_IP, &caller->pc) < 0 ||
        library_api.get_reg(&request->cursor, ARCH_SP, &base) < 0)
        return request->failure;
    caller->pc = arch_strip(caller->pc);
    caller->value[ARCH_SP] = step_caller_stack_pointer(row, base);
    if (has_rule_for_sp &&
        library_api.get_reg(&request->cursor, SPARE_REGISTER, &caller->value[ARCH_SP]) < 0)
        return request->failure;
    for (int number = 0; number < ARCH_REGISTERS; number++) {
        bool is_kept = (ARCH_MAY_OUTLIVE_CALL & REGISTER_BIT(number)) != 0 ||
                       row->saved[number].kind != LOCATION_SAME;
        if (!is_kept || number == ARCH_SP || number == ARCH_RETURN ||
            (has_rule_for_sp && number == SPARE_REGISTER))
            continue;
        if (recover(request, number, base, &caller->value[number]))
            caller->known |= REGISTER_BIT(number);
    }
    return STEP_DONE;
}

enum step_result library_step(struct memory *memory, const struct unwind_module *module,
                              struct registers *registers) {
    struct row row;
    struct request request = {.module = module,
                              .address = step_table_address(registers),
                              .memory = memory,
                              .callee = registers,
                              .row = &row};
    enum row_status status = find_row(&request);
    if (status != ROW_FOUND)
        return status == ROW_NO_ENTRY ? STEP_NO_TABLE : STEP_UNSUPPORTED;
    if (row.saved[ARCH_RETURN].kind == LOCATION_UNDEFINED)
        return STEP_OUTERMOST;
    if (row.saved[ARCH_RETURN].kind == LOCATION_SAME && !ARCH_HAS_LINK_REGISTER)
        return STEP_BAD_FRAME;
    struct registers caller;
    enum step_result result = apply_row(&request, &caller);
    if (result == STEP_DONE)
        *registers = caller;
    return result;
}
#else
bool library_is_usable(void) {
    return false;
}

enum row_status library_find_row(const struct unwind_module *module, uintptr_t address,
                                 struct row *row) {
    (void)module, (void)address, (void)row;
    return ROW_NO_ENTRY;
}

enum step_result library_step(struct memory *memory, const struct unwind_module *module,
                              struct registers *registers) {
    (void)memory, (void)module, (void)registers;
    return STEP_UNSUPPORTED;
}
#endif
