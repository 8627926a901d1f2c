#include "agent/code/exports_copy.h"

#include <elf.h>
#include <stdatomic.h>

#include "agent/base/sys.h"

enum { MOST_BYTES_IN_ALL = 64 << 20 };

static _Atomic size_t bytes_in_all;

struct writer_exports *exports_copy(const struct dynamic_object *object, size_t most_bytes) {
    struct dynamic_table table = dynamic_table_find(object);
    if (table.names_size > most_bytes)
        return NULL;
    size_t symbols_size = dynamic_table_count(object, &table) * sizeof(Elf64_Sym);
    size_t size = symbols_size + table.names_size;
    if (symbols_size == 0 || size > most_bytes || bytes_in_all + size > MOST_BYTES_IN_ALL)
        return NULL;
    struct writer_exports *copy = sys_map(sizeof *copy + size);
    if (copy == NULL)
        return NULL;
    bytes_in_all += size;
    copy->size = size;
    copy->symbols_size = symbols_size;
    if (sys_read_memory(table.symbols, copy->bytes, symbols_size) &&
        sys_read_memory(table.names, copy->bytes + symbols_size, table.names_size))
        return copy;
    exports_copy_discard(copy);
    return NULL;
}

void exports_copy_discard(struct writer_exports *copy) {
    if (copy == NULL)
        return;
    bytes_in_all -= copy->size;
    SYS(SYS_munmap, copy, sizeof *copy + copy->size);
}

/* FNV-1a. */
uint64_t exports_copy_hash(const struct writer_exports *copy) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < copy->size; i++)
        hash = (hash ^ copy->bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}
