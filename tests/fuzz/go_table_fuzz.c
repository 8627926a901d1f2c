/* Reads any bytes as Go's function table. The input is the module's whole memory, from address 0,
 * and starts with the module's description. */
#include <stdlib.h>
#include <string.h>

#include "agent/shared/go_table.h"

enum { MOST_FUNCTIONS = 16, PROBES = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct go_bytes bytes_in_input(const void *source, uint64_t address) {
    const struct go_bytes *input = source;
    return address < input->size ? (struct go_bytes){input->start + address, input->size - address}
                                 : (struct go_bytes){0};
}

static void check_text(const char *text) {
    if (text != NULL && strlen(text) == 0)
        abort();
}

static void ask_about(const struct go_table *table, uint64_t pc) {
    struct go_function function;
    if (!go_table_find(table, pc, &function))
        return;
    check_text(function.name);
    go_table_frame_size(table, &function, pc, &(int32_t){0});
    check_text(go_table_position(table, &function, pc).file);
    struct go_inlined_call call;
    if (go_table_inlined_call(table, &function, pc, &call)) {
        check_text(call.name);
        check_text(go_table_position(table, &function, call.call_pc).file);
    }
}

/* Mutations would seldom find the fields that must agree. */
static struct go_module plausible_module(const uint8_t *data) {
    struct go_module module;
    memcpy(&module, data, sizeof module);
    module.header = sizeof module;
    module.names.capacity = module.names.length;
    module.index.address = module.functions.address;
    return module;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < sizeof(struct go_module))
        return 0;
    struct go_module module = plausible_module(data);
    struct go_table table;
    if (!go_table_open(&table, &module, bytes_in_input, &(struct go_bytes){data, size}))
        return 0;
    struct go_function function;
    for (size_t i = 0; i < MOST_FUNCTIONS && go_table_function(&table, i, &function); i++)
        for (uint64_t probe = 0; probe < PROBES; probe++)
            ask_about(&table, function.start + probe * probe);
    return 0;
}
