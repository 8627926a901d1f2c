#include "agent/code/exports.h"

#include <string.h>

#include "agent/base/sys.h"

enum { MOST_LINKS = 256, NAME_SIZE = 64 };

static bool read_memory(const void *source, uint64_t address, void *out, size_t size) {
    (void)source;
    return sys_read_memory(address, out, size);
}

struct dynamic_object exports_object_of(const struct elf_image *image) {
    return (struct dynamic_object){
        .read = read_memory,
        .dynamic = image->dynamic.start,
        .dynamic_size = image->dynamic.end - image->dynamic.start,
        .start = image->span.start,
        .bias = image->module.bias,
    };
}

struct exports exports_of(const struct elf_image *image) {
    struct dynamic_object object = exports_object_of(image);
    return (struct exports){.bias = object.bias, .table = dynamic_table_find(&object)};
}

/* 0 if it cannot be read, which ends either kind of chain. */
static uint32_t word_at(uintptr_t table, size_t index) {
    uint32_t word;
    return sys_read_memory(table + index * sizeof word, &word, sizeof word) ? word : 0;
}

static bool defines(const struct exports *exports, uint32_t index, const char *name,
                    Elf64_Sym *symbol) {
    char found[NAME_SIZE];
    size_t size = MIN(strlen(name) + 1, sizeof found);
    return sys_read_memory(exports->table.symbols + index * sizeof *symbol, symbol,
                           sizeof *symbol) &&
           symbol->st_shndx != SHN_UNDEF &&
           sys_read_memory(exports->table.names + symbol->st_name, found, size) &&
           memcmp(found, name, size) == 0;
}

static bool find_by_gnu_hash(const struct exports *exports, const char *name, Elf64_Sym *symbol) {
    struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    } header;
    if (!sys_read_memory(exports->table.gnu_hash, &header, sizeof header) ||
        header.bucket_count == 0)
        return false;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter != '\0'; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    uintptr_t buckets =
        exports->table.gnu_hash + sizeof header + header.filter_words * sizeof(uint64_t);
    uint32_t index = word_at(buckets, hash % header.bucket_count);
    for (int links = 0; links < MOST_LINKS && index != 0; links++) {
        uint32_t link = word_at(buckets, (size_t)header.bucket_count + index - header.first_symbol);
        if ((link | 1) == (hash | 1) && defines(exports, index, name, symbol))
            return true;
        index = link == 0 || link % 2 == 1 ? 0 : index + 1;
    }
    return false;
}

static bool find_by_sysv_hash(const struct exports *exports, const char *name, Elf64_Sym *symbol) {
    enum { HEADER_WORDS = 2 };
    size_t bucket_count = word_at(exports->table.sysv_hash, 0);
    if (bucket_count == 0)
        return false;
    uint32_t hash = 0;
    for (const char *letter = name; *letter != '\0'; letter++) {
        hash = (hash << 4) + (uint8_t)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t index = word_at(exports->table.sysv_hash, HEADER_WORDS + hash % bucket_count);
    for (int links = 0; links < MOST_LINKS && index != 0; links++) {
        if (defines(exports, index, name, symbol))
            return true;
        index = word_at(exports->table.sysv_hash, HEADER_WORDS + bucket_count + index);
    }
    return false;
}

struct unwind_range exports_find(const struct exports *exports, const char *name) {
    Elf64_Sym symbol;
    if (exports->table.gnu_hash != 0 ? !find_by_gnu_hash(exports, name, &symbol)
                                     : !find_by_sysv_hash(exports, name, &symbol))
        return (struct unwind_range){0};
    uintptr_t start = exports->bias + symbol.st_value;
    return (struct unwind_range){start, start + symbol.st_size};
}
