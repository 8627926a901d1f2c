/* Reads any bytes as each kind of table that comes without an index, and as the section headers
 * that lead to one. */
#include <stdlib.h>
#include <string.h>

#include "agent/code/frame_sections.h"
#include "unwind/copied_table.h"
#include "unwind/generated.h"
#include "unwind/setup.h"

enum { CODE_SIZE = 1 << 20, MOST_LOOKUPS = 32 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct unwind_module module = {.code = {CODE_SIZE, 2 * CODE_SIZE}, .bias = CODE_SIZE};
static struct unwind_range input;
static struct unwind_copied_table table;
static struct unwind_generated generated;

static bool read_memory(uintptr_t address, void *out, size_t size) {
    if (!range_holds(input, address) || size > input.end - address)
        return false;
    memcpy(out, (const void *)address, size);
    return true;
}

static bool read_file(void *file, uint64_t offset, void *out, size_t size) {
    (void)file;
    return read_memory(input.start + offset, out, size);
}

static const struct unwind_copied_table *find_tables(const struct unwind_module *wanted) {
    (void)wanted;
    return &table;
}

static bool find_generated(uintptr_t address, struct unwind_generated *function) {
    *function = generated;
    return range_holds(generated.code, address);
}

/* The index must be in order, and lead to every function that it lists. */
static void index_and_search(struct unwind_section section) {
    size_t count = unwind_index_section(&section, &module, NULL);
    struct unwind_index_entry *entries = malloc(count * sizeof *entries + 1);
    if (unwind_index_section(&section, &module, entries) != count)
        abort();
    table = (struct unwind_copied_table){section, entries, count, NULL};
    for (size_t i = 0; i < count && i < MOST_LOOKUPS; i++) {
        struct fde fde;
        if ((i > 0 && entries[i].function < entries[i - 1].function) ||
            !copied_table_find(&module, module.code.start + entries[i].function, &fde))
            abort();
        row_find(&fde, fde.end - 1, &(struct row){0});
    }
    free(entries);
}

static void register_and_learn(void) {
    static const struct unwind_space space = {.read_memory = read_memory};
    static uint64_t serial = SMALLEST_PAGE;
    uintptr_t next = input.start;
    for (int i = 0; i < MOST_LOOKUPS && unwind_next_generated(&space, &next, &generated); i++) {
        generated.serial = serial++;
        generated_rule(&space, generated.code.start);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input = (struct unwind_range){(uintptr_t)data, (uintptr_t)data + size};
    unwind_known.find_copied_tables = find_tables;
    unwind_known.find_generated = find_generated;
    struct unwind_section eh_frame = {input, CODE_SIZE / 2, false};
    index_and_search(eh_frame);
    index_and_search((struct unwind_section){input, 0, true});
    if (unwind_search_for_eh_frame(&eh_frame, &module))
        index_and_search(eh_frame);
    register_and_learn();
    static const uint8_t build_id[4];
    struct elf_image image = {
        .module.bias = (uintptr_t)build_id, .build_id = build_id, .build_id_size = sizeof build_id};
    frame_sections_find(read_file, NULL, &image, &(struct frame_sections){0});
    return 0;
}
