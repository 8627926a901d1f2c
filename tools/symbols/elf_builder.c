#include "tools/symbols/elf_builder.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 8 };

void elf_bytes_add(struct elf_bytes *bytes, const void *more, size_t size) {
    if (size == 0)
        return;
    if (size > bytes->capacity - bytes->count) {
        bytes->capacity = 2 * bytes->count + size;
        bytes->items = memory_resize(bytes->items, bytes->capacity, 1);
    }
    memcpy(bytes->items + bytes->count, more, size);
    bytes->count += size;
}

static void align(struct elf_bytes *image) {
    elf_bytes_add(image, (uint8_t[ALIGNMENT]){0}, -image->count % ALIGNMENT);
}

uint32_t elf_builder_add_section(struct elf_builder *builder, const char *name, Elf64_Shdr header) {
    if (builder->headers.count == 0) {
        elf_bytes_add(&builder->image, &(Elf64_Ehdr){0}, sizeof(Elf64_Ehdr));
        elf_bytes_add(&builder->names, "", 1);
        *ARRAY_APPEND(builder->headers) = (Elf64_Shdr){.sh_type = SHT_NULL};
    }
    align(&builder->image);
    header.sh_name = (uint32_t)builder->names.count;
    header.sh_offset = builder->image.count;
    elf_bytes_add(&builder->names, name, strlen(name) + 1);
    *ARRAY_APPEND(builder->headers) = header;
    return (uint32_t)builder->headers.count - 1;
}

void elf_builder_add_bytes(struct elf_builder *builder, const void *bytes, size_t size) {
    elf_bytes_add(&builder->image, bytes, size);
    builder->headers.items[builder->headers.count - 1].sh_size += size;
}

struct elf_bytes elf_builder_finish(struct elf_builder *builder) {
    uint32_t names =
        elf_builder_add_section(builder, ".shstrtab", (Elf64_Shdr){.sh_type = SHT_STRTAB});
    elf_builder_add_bytes(builder, builder->names.items, builder->names.count);
    align(&builder->image);
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_version = EV_CURRENT,
        .e_shoff = builder->image.count,
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (uint16_t)builder->headers.count,
        .e_shstrndx = (uint16_t)names,
    };
    memcpy(builder->image.items, &header, sizeof header);
    elf_bytes_add(&builder->image, builder->headers.items,
                  builder->headers.count * sizeof(Elf64_Shdr));
    free(builder->names.items);
    free(builder->headers.items);
    return builder->image;
}
