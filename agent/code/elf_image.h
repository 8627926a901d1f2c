/* What the program headers of a loaded object say. Signal-safe. */
#ifndef XAGENT_AGENT_CODE_ELF_IMAGE_H
#define XAGENT_AGENT_CODE_ELF_IMAGE_H

#include <elf.h>

#include "unwind/unwind.h"

enum { ELF_IMAGE_MAX_BUILD_ID = 64, ELF_IMAGE_MAX_NOTE_SEGMENTS = 8, ELF_IMAGE_MAX_READ_ONLY = 4 };

struct elf_image {
    struct unwind_module module;       /* all but its id */
    struct unwind_range span;          /* of all segments */
    struct unwind_range first_mapping; /* as /proc/self/map_files names it */
    struct unwind_range data;          /* what the file gives of the last writable segment */
    struct unwind_range dynamic;       /* its PT_DYNAMIC segment */
    struct unwind_range read_only[ELF_IMAGE_MAX_READ_ONLY]; /* the last such segments first */
    const uint8_t *build_id;
    size_t build_id_size;
    struct elf_notes {
        struct unwind_range range;
        size_t alignment;
    } notes[ELF_IMAGE_MAX_NOTE_SEGMENTS];
    size_t note_segment_count;
};

void elf_image_read(const Elf64_Phdr *headers, size_t count, uintptr_t bias,
                    struct elf_image *image);

/* Returns false if there is no readable ELF header at `start`. */
bool elf_image_read_mapped(uintptr_t start, uintptr_t bias, struct elf_image *image);

/* Whether it has a note of this owner, such as "GNU". */
bool elf_image_has_note(const struct elf_image *image, const char *owner);

#endif
