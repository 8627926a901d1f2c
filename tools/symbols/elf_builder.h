/* Makes an ELF image of loose sections, as libelf and libdw take nothing else. The image is 64-bit
 * and little-endian. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_ELF_BUILDER_H
#define XAGENT_TOOLS_SYMBOLS_ELF_BUILDER_H

#include <elf.h>

#include "tools/base/memory.h"

struct elf_bytes {
    uint8_t *items;
    size_t count;
    size_t capacity;
};

void elf_bytes_add(struct elf_bytes *bytes, const void *more, size_t size);

/* Starts as {0}. */
struct elf_builder {
    struct elf_bytes image;
    struct elf_bytes names;
    ARRAY(Elf64_Shdr) headers;
};

/* Returns the section's index. The header's name and offset are filled in. */
uint32_t elf_builder_add_section(struct elf_builder *builder, const char *name, Elf64_Shdr header);
/* Appends to the section that was added last. */
void elf_builder_add_bytes(struct elf_builder *builder, const void *bytes, size_t size);
/* Ends the builder's life. The caller frees the image's items. */
struct elf_bytes elf_builder_finish(struct elf_builder *builder);

#endif
