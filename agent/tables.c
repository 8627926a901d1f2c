#include "agent/tables.h"

#include "agent/base/sys.h"
#include "agent/code/module_tables.h"
#include "agent/code/modules.h"
#include "agent/host/seccomp.h"
#include "agent/recorder/track.h"
#include "agent/runtimes/runtime.h"

static const long copying_calls[] = {SYS_openat, SYS_fstat, SYS_pread64, SYS_close, SYS_mmap};

static bool may_open_files(void) {
    for (size_t i = 0; i < COUNT_OF(copying_calls); i++)
        if (sys_is_forbidden(copying_calls[i]))
            return false;
    return !seccomp_has_raw_filter();
}

const struct unwind_copied_table *tables_of_module(const struct unwind_module *module) {
    const struct unwind_copied_table *tables;
    if (module_tables_find(module->id, &tables))
        return tables;
    struct tables_request request = {
        .wants_eh_frame = !unwind_has_index(module),
        /* Go's knows nothing of the switches between its stacks. */
        .wants_debug_frame = runtime_at(module->code.start)->is_linked_into == NULL,
        .may_open_file = may_open_files(),
        .is_alone = track_is_alone(),
    };
    return module_tables_load(module, request);
}

void tables_before_filter(const struct sock_fprog *filter) {
    const struct unwind_module *program = &modules_program()->module;
    for (size_t i = 0; i < COUNT_OF(copying_calls); i++)
        if (!seccomp_allows(filter, copying_calls[i]))
            tables_of_module(program);
}
