/* Runs any bytes as a DWARF line program, and looks up each address that it has a row for. */
#include <stdlib.h>

#include "tools/symbols/line_program.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct range_index code = {0};
    range_index_add(&code, 2, UINT32_MAX, 0);
    range_index_finish(&code);
    struct line_program program = {0};
    line_program_read(&program, data, size, &code);
    for (size_t i = 0; i < program.rows.count; i++) {
        uint64_t address = program.rows.items[i].address;
        const struct line_row *row = line_program_find(&program, address, (uint32_t)i);
        if (row != NULL && row->address > address)
            abort();
    }
    line_program_free(&program);
    range_index_free(&code);
    return 0;
}
