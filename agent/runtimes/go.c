/* The Go runtime. */
#include <string.h>

#include "agent/base/sys.h"
#include "agent/code/exports.h"
#include "agent/runtimes/go_program.h"
#include "agent/runtimes/go_stack.h"
#include "agent/runtimes/runtime.h"
#include "agent/shared/go_cgo.h"

/* Go plants a return address in runtime.goexit under each goroutine. This finds it where
 * the function table is unknown. Its code is known only on x86-64: nop; call goexit1; nop; then
 * padding. */
static bool is_goroutine_entry(uintptr_t return_address) {
#ifdef __x86_64__
    uint8_t code[8];
    return sys_read_memory(return_address - 1, code, sizeof code) &&
           memcmp(code, "\x90\xe8", 2) == 0 && memcmp(code + 6, "\x90\xcc", 2) == 0;
#else
    (void)return_address;
    return false;
#endif
}

static bool symbol_shows_cgo(const struct dynamic_table *table, size_t index) {
    Elf64_Sym symbol;
    char name[sizeof GO_CGO_SYMBOL + 1] = {0}; /* enough to tell it from a longer one */
    return sys_read_memory(table->symbols + index * sizeof symbol, &symbol, sizeof symbol) &&
           symbol.st_name < table->names_size &&
           sys_read_memory(table->names + symbol.st_name, name,
                           MIN(sizeof name - 1, table->names_size - symbol.st_name)) &&
           go_symbol_shows_cgo(name, symbol.st_shndx == SHN_UNDEF);
}

static const char *find_obstacle(const struct elf_image *program) {
    struct dynamic_object object = exports_object_of(program);
    struct dynamic_table table = dynamic_table_find(&object);
    size_t count = dynamic_table_count(&object, &table);
    for (size_t i = 0; i < count; i++)
        if (symbol_shows_cgo(&table, i))
            return NULL;
    /* There is always the null symbol, unless the table cannot be read. */
    return count > 0 ? GO_LACKS_CGO : NULL;
}

const struct runtime runtime_go = {
    .is_linked_into = go_is_linked_into,
    .find_obstacle = find_obstacle,
    .is_coroutine_entry = is_goroutine_entry,
#ifdef __x86_64__
    .describe_code = go_describe_code,
    .resume = go_resume,
#endif
    .manages_signals = true,
    .exits_without_libc = true,
    .ignores_environ = true,
};
