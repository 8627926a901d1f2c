#include "agent/shared/dynamic_table.h"

#include <elf.h>

enum { MOST_TAGS = 4096, MOST_BUCKETS = 1 << 22, MOST_LINKS = 4096 };
enum { TAGS_AT_ONCE = 64, BUCKETS_AT_ONCE = 256 };

static size_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static void take_tag(const struct dynamic_object *object, const Elf64_Dyn *tag,
                     struct dynamic_table *table) {
    /* glibc relocates these in place, and musl does not. */
    uint64_t address = tag->d_un.d_ptr + (tag->d_un.d_ptr < object->start ? object->bias : 0);
    if (tag->d_tag == DT_SYMTAB)
        table->symbols = address;
    else if (tag->d_tag == DT_STRTAB)
        table->names = address;
    else if (tag->d_tag == DT_STRSZ)
        table->names_size = tag->d_un.d_val;
    else if (tag->d_tag == DT_GNU_HASH)
        table->gnu_hash = address;
    else if (tag->d_tag == DT_HASH)
        table->sysv_hash = address;
}

struct dynamic_table dynamic_table_find(const struct dynamic_object *object) {
    struct dynamic_table table = {0};
    Elf64_Dyn tags[TAGS_AT_ONCE];
    size_t total = least(object->dynamic_size / sizeof *tags, MOST_TAGS);
    for (size_t done = 0; done < total; done += TAGS_AT_ONCE) {
        size_t count = least(total - done, TAGS_AT_ONCE);
        if (!object->read(object->source, object->dynamic + done * sizeof *tags, tags,
                          count * sizeof *tags))
            return (struct dynamic_table){0};
        for (size_t i = 0; i < count; i++) {
            if (tags[i].d_tag == DT_NULL)
                return table;
            take_tag(object, &tags[i], &table);
        }
    }
    return table;
}

/* The table ends with the chain that starts last, and a chain with an odd link. */
static size_t count_by_gnu_hash(const struct dynamic_object *object, uint64_t address) {
    struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    } header;
    if (!object->read(object->source, address, &header, sizeof header) ||
        header.bucket_count > MOST_BUCKETS)
        return 0;
    address += sizeof header + header.filter_words * sizeof(uint64_t);
    size_t last = 0;
    for (size_t done = 0; done < header.bucket_count; done += BUCKETS_AT_ONCE) {
        uint32_t buckets[BUCKETS_AT_ONCE];
        size_t count = least(header.bucket_count - done, BUCKETS_AT_ONCE);
        if (!object->read(object->source, address, buckets, count * sizeof *buckets))
            return 0;
        address += count * sizeof *buckets;
        for (size_t i = 0; i < count; i++)
            last = buckets[i] > last ? buckets[i] : last;
    }
    if (last == 0 || last < header.first_symbol)
        return header.first_symbol;
    for (size_t symbol = last; symbol < last + MOST_LINKS; symbol++) {
        uint32_t link;
        if (!object->read(object->source, address + (symbol - header.first_symbol) * sizeof link,
                          &link, sizeof link))
            return 0;
        if (link % 2 == 1)
            return symbol + 1;
    }
    return 0;
}

size_t dynamic_table_count(const struct dynamic_object *object, const struct dynamic_table *table) {
    struct {
        uint32_t bucket_count, symbol_count;
    } header;
    if (table->symbols == 0 || table->names == 0)
        return 0;
    if (table->sysv_hash != 0 &&
        object->read(object->source, table->sysv_hash, &header, sizeof header))
        return header.symbol_count;
    return table->gnu_hash != 0 ? count_by_gnu_hash(object, table->gnu_hash) : 0;
}
