#include "unwind/library.h"
#include "unwind/row.h"
#include "unwind/step.h"

#include <stdatomic.h>

/* About a tenth of a second; a step takes some tens of microseconds. */
enum { LONGEST_WAIT = 1 << 28 };

static atomic_uint threads_inside;
static atomic_uint forks_under_way;
/* Set in a child that may have inherited one of libunwind's locks. */
static atomic_bool is_unusable;

void unwind_before_fork(void) {
    atomic_fetch_add(&forks_under_way, 1);
    for (unsigned i = 0; i < LONGEST_WAIT && atomic_load(&threads_inside) != 0; i++)
        continue;
}

void unwind_after_fork(bool in_child) {
    if (!in_child) {
        atomic_fetch_sub(&forks_under_way, 1);
        return;
    }
    if (atomic_exchange(&threads_inside, 0) != 0)
        atomic_store(&is_unusable, true);
    atomic_store(&forks_under_way, 0);
}

#ifdef HAVE_LIBUNWIND
/* An expression can loop, but libunwind fetches each of its bytes through access_memory. Reads
 * outside the tables may each be a system call. */
enum { MOST_TABLE_READS = 1 << 16, MOST_OTHER_READS = 256 };

struct request {
    struct memory *memory;
    const struct unwind_module *module;
    const struct registers *registers;
    struct fde fde;
    unsigned table_reads;
    unsigned other_reads;
    enum step_result failure;
};

struct library unwind_library;

static int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *procedure,
                          int need_unwind_info, void *argument) {
    const struct request *request = argument;
    unw_dyn_info_t table = {
        .start_ip = pc,
        .end_ip = pc + 1,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti.segbase = request->module->eh_frame_hdr,
        .u.rti.table_data = (unw_word_t)request->fde.index_entry,
        .u.rti.table_len = sizeof *request->fde.index_entry / sizeof(unw_word_t),
    };
    int status =
        unwind_library.search_table(space, pc, &table, procedure, need_unwind_info, argument);
    /* Told that there is no entry, libunwind would guess. */
    return status < 0 ? -UNW_EINVAL : status;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *procedure, void *argument) {
    (void)space, (void)procedure, (void)argument;
}

static int find_dynamic_list(unw_addr_space_t space, unw_word_t *list, void *argument) {
    (void)space, (void)list, (void)argument;
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value,
                         int is_write, void *argument) {
    (void)space;
    struct request *request = argument;
    struct memory_view tables = {request->module->tables.start, request->module->tables.end, 0};
    if (is_write || request->table_reads > MOST_TABLE_READS ||
        request->other_reads > MOST_OTHER_READS)
        return -UNW_EINVAL;
    if (memory_view_holds(&tables, address)) {
        request->table_reads++;
        *value = memory_load(address);
        return 0;
    }
    request->other_reads++;
    return memory_read(request->memory, address, value) ? 0 : -UNW_EINVAL;
}

/* libunwind numbers x86-64's registers as DWARF does. */
static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int is_write, void *argument) {
    (void)space;
    struct request *request = argument;
    if (is_write)
        return -UNW_EREADONLYREG;
    enum step_result result = step_read_register(request->registers, number, value);
    if (result != STEP_DONE) {
        request->failure = result;
        return -UNW_EBADREG;
    }
    /* It takes its first frame to be exact. */
    if (number == UNW_REG_IP)
        *value = step_table_address(request->registers);
    return 0;
}

unw_accessors_t library_accessors = {
    .find_proc_info = find_procedure,
    .put_unwind_info = release_procedure,
    .get_dyn_info_list_addr = find_dynamic_list,
    .access_mem = access_memory,
    .access_reg = access_register,
};

static enum step_result take_step(struct request *request, struct registers *caller) {
    unw_cursor_t cursor;
    if (unwind_library.init_remote(&cursor, unwind_library.address_space, request) < 0 ||
        unwind_library.step(&cursor) <= 0 ||
        unwind_library.get_reg(&cursor, UNW_REG_IP, &caller->pc) < 0)
        return request->failure;
    for (int number = 0; number < ARCH_REGISTERS; number++) {
        if (((ARCH_CALLEE_SAVED | REGISTER_BIT(ARCH_SP)) & REGISTER_BIT(number)) == 0)
            continue;
        if (unwind_library.get_reg(&cursor, number, &caller->value[number]) == 0)
            caller->known |= REGISTER_BIT(number);
        else
            caller->value[number] = 0;
    }
    return STEP_DONE;
}

/* libunwind trusts its tables: it indexes arrays by the register numbers in them. */
static bool find_sound_entry(struct request *request) {
    uintptr_t address = step_table_address(request->registers);
    struct row row;
    if (!eh_frame_find(request->module, address, &request->fde) ||
        request->fde.return_column != ARCH_RETURN || !row_find(&request->fde, address, &row))
        return false;
    for (size_t i = 0; i < ARCH_REGISTERS; i++)
        if (row.saved[i].kind == LOCATION_IN_REGISTER &&
            (uint32_t)row.saved[i].value >= ARCH_REGISTERS)
            return false;
    return true;
}

enum step_result step_by_libunwind(struct memory *memory, const struct unwind_module *module,
                                   struct registers *registers) {
    struct request request = {memory, module, registers, .failure = STEP_UNSUPPORTED};
    if (unwind_library.address_space == NULL || atomic_load(&is_unusable) ||
        atomic_load(&forks_under_way) != 0 || !find_sound_entry(&request))
        return STEP_UNSUPPORTED;
    struct registers caller = {.exact = request.fde.is_signal_frame};
    enum step_result result = STEP_UNSUPPORTED;
    atomic_fetch_add(&threads_inside, 1);
    if (atomic_load(&forks_under_way) == 0)
        result = take_step(&request, &caller);
    atomic_fetch_sub(&threads_inside, 1);
    if (result == STEP_DONE)
        *registers = caller;
    return result;
}
#else
enum step_result step_by_libunwind(struct memory *memory, const struct unwind_module *module,
                                   struct registers *registers) {
    (void)memory, (void)module, (void)registers;
    return STEP_UNSUPPORTED;
}
#endif
