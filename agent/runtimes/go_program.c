#include "agent/runtimes/go_program.h"

#include <string.h>

#include "agent/base/sys.h"
#include "agent/code/modules.h"

enum { MOST_MODULES = 32, SEARCH_WORDS = 512, LONGEST_ROUTINE = 512 };

static struct known_module {
    _Atomic uintptr_t code_start; /* set last */
    bool has_table;
    struct go_program program;
} known[MOST_MODULES];
static _Atomic unsigned known_count;

bool go_is_linked_into(const struct elf_image *image) {
    return elf_image_has_note(image, "Go");
}

bool go_is_named(const struct go_function *function, const char *name) {
    size_t size = strlen(name);
    return strlen(function->name) == size && memcmp(function->name, name, size) == 0;
}

static struct go_bytes bytes_in_image(const void *source, uint64_t address) {
    struct unwind_range span = ((const struct elf_image *)source)->span;
    uint8_t probe;
    if (address < span.start || address >= span.end || !sys_read_memory(address, &probe, 1))
        return (struct go_bytes){0};
    return (struct go_bytes){(const uint8_t *)address, span.end - address};
}

static bool find_table(const struct elf_image *image, struct go_table *table) {
    enum { MODULE_WORDS = sizeof(struct go_module) / sizeof(uint64_t) };
    uint64_t words[SEARCH_WORDS];
    uintptr_t at = image->data.start - image->data.start % sizeof *words;
    while (at + sizeof(struct go_module) <= image->data.end) {
        size_t count = MIN(COUNT_OF(words), (image->data.end - at) / sizeof *words);
        if (!sys_read_memory(at, words, count * sizeof *words))
            return false;
        for (size_t i = 0; i + MODULE_WORDS <= count; i++, at += sizeof *words)
            if (go_table_open(table, (const struct go_module *)&words[i], bytes_in_image, image))
                return true;
    }
    return false;
}

/* Returns the address just after the first such bytes in a function, or 0. */
static uintptr_t find_code(const struct go_function *function, const char *bytes) {
    size_t size = strlen(bytes);
    uintptr_t end = MIN(function->end, function->start + LONGEST_ROUTINE);
    for (uintptr_t at = function->start; at + size + sizeof(int32_t) <= end; at++)
        if (memcmp((const void *)at, bytes, size) == 0)
            return at + size;
    return 0;
}

static int32_t operand_at(uintptr_t address) {
    int32_t operand = 0;
    if (address != 0)
        memcpy(&operand, (const void *)address, sizeof operand);
    return operand;
}

/* The linker chooses among three ways to reach a thread-local variable. */
static int64_t read_tls_offset(const struct go_function *function) {
    uintptr_t operand = find_code(function, "\x64\x48\x8b\x04\x25"); /* mov %fs:N, %rax */
    if (operand == 0)
        operand = find_code(function, "\x48\xc7\xc1"); /* mov $N, %rcx */
    if (operand != 0)
        return operand_at(operand);
    operand = find_code(function, "\x48\x8b\x0d"); /* mov N(%rip), %rcx */
    uintptr_t slot = operand + sizeof(int32_t) + (uintptr_t)operand_at(operand);
    int64_t offset = 0;
    return operand != 0 && sys_read_memory(slot, &offset, sizeof offset) ? offset : 0;
}

/* These offsets change between versions, so they are taken from the instructions that use them.
 * A routine may have a namesake that only adapts the calling convention, and has none of them. */
static void read_offsets(struct go_program *program) {
    for (size_t i = 0; i < program->table.function_count; i++) {
        struct go_function function;
        if (!go_table_function(&program->table, i, &function) ||
            (function.flags & GO_FUNCTION_WRITES_SP) == 0)
            continue;
        if (go_is_named(&function, "runtime.systemstack")) {
            program->g_in_tls = read_tls_offset(&function);
            /* cmp N(%rbx), %rax */
            program->curg_in_m = (uint32_t)operand_at(find_code(&function, "\x48\x3b\x83"));
        } else if (go_is_named(&function, "runtime.asmcgocall")) {
            /* and $-16, %rsp; mov %rdi, N(%rsp) */
            program->g_in_c_frame =
                (uint8_t)operand_at(find_code(&function, "\x48\x83\xe4\xf0\x48\x89\x7c\x24"));
        }
        if (program->curg_in_m != 0 && program->g_in_c_frame != 0)
            return;
    }
}

static const struct known_module *find_known(const struct unwind_module *module) {
    for (unsigned i = 0; i < known_count && i < MOST_MODULES; i++)
        if (known[i].code_start == module->code.start)
            return &known[i];
    return NULL;
}

/* No thread waits for another: those that meet a module at once all search it. */
static const struct known_module *learn(const struct unwind_module *module) {
    struct elf_image image;
    if (known_count >= MOST_MODULES || !modules_image_at(module->code.start, &image) ||
        !go_is_linked_into(&image))
        return NULL;
    struct go_program program = {0};
    bool has_table = find_table(&image, &program.table);
    if (has_table)
        read_offsets(&program);
    const struct known_module *earlier = find_known(module);
    unsigned index = earlier == NULL ? known_count++ : MOST_MODULES;
    if (index >= MOST_MODULES)
        return earlier;
    known[index].has_table = has_table;
    known[index].program = program;
    known[index].code_start = module->code.start;
    return &known[index];
}

const struct go_program *go_program_of(const struct unwind_module *module) {
    const struct known_module *found = find_known(module);
    if (found == NULL)
        found = learn(module);
    return found != NULL && found->has_table ? &found->program : NULL;
}
