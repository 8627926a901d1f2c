/* What the program headers of a loaded object say. Signal-safe. */
#ifndef XAGENT_AGENT_CODE_ELF_IMAGE_H
#define XAGENT_AGENT_CODE_ELF_IMAGE_H

#include <elf.h>

#include "unwind/unwind.h"

enum { ELF_IMAGE_MAX_BUILD_ID = 64 };

struct elf_image {
    struct unwind_module module;       /* all but its id */
    struct unwind_range span;          /* of all segments */
    struct unwind_range first_mapping; /* as /proc/self/map_files names it */
    const uint8_t *build_id;
    size_t build_id_size;
    bool is_go;
};

void elf_image_read(const Elf64_Phdr *headers, size_t count, uintptr_t bias,
                    struct elf_image *image);

/* Returns false if there is no readable ELF header at `start`. */
bool elf_image_read_mapped(uintptr_t start, uintptr_t bias, struct elf_image *image);

#endif
