/* Finds .eh_frame and .debug_frame by the section headers of a file, which may be corrupt, and may
 * change meanwhile. Signal-safe, and needs little stack. */
#ifndef XAGENT_AGENT_CODE_FRAME_SECTIONS_H
#define XAGENT_AGENT_CODE_FRAME_SECTIONS_H

#include "agent/code/elf_image.h"

/* A header is all zero if there is no such section. */
struct frame_sections {
    Elf64_Shdr eh_frame;
    Elf64_Shdr debug_frame; /* has SHF_COMPRESSED in the old .zdebug form too */
};

/* Returns false unless it has read all `size` bytes. */
typedef bool frame_sections_reader(void *file, uint64_t offset, void *out, size_t size);

/* False if the file has no section headers, or lacks the build id that the image has. */
bool frame_sections_find(frame_sections_reader *read, void *file, const struct elf_image *image,
                         struct frame_sections *sections);

#endif
