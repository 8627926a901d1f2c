/* An open ELF file or image. What these calls return points into it, and holds until it is
 * closed. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_ELF_FILE_H
#define XAGENT_TOOLS_SYMBOLS_ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "tools/base/arena.h"
#include "tools/symbols/range_index.h"

struct elf_file {
    Elf *elf;
    GElf_Ehdr header;
    char *path;     /* NULL for an image */
    void *image;    /* NULL for a file */
    int descriptor; /* -1 for an image, or once released */
    struct stat status;
    struct range_index code; /* the addresses that hold instructions */
    char *binary_path;       /* of a separate debug file, where its binary is; else NULL */
    struct arena *inflated;
};

/* NULL and the reason in `*problem`, which is NULL if the file does not exist. */
struct elf_file *elf_file_open(const char *path, const char **problem);
/* Takes over `image`, which comes from malloc. NULL if it is no ELF file. */
struct elf_file *elf_file_from_image(void *image, size_t size);
/* Closes the descriptor, of which a profile with many modules would run out. All else goes on
 * working, but libdw needs it in dwarf_begin_elf to learn the file's directory. */
void elf_file_release_descriptor(struct elf_file *file);
void elf_file_close(struct elf_file *file);

/* What .debug_sup holds: the DWARF 5 way for files to share debug data, as dwz does. */
struct elf_supplement {
    bool is_shared_file; /* else this file uses the one at `path` */
    const char *path;
    const uint8_t *checksum;
    size_t checksum_size;
};

bool elf_file_supplement(const struct elf_file *file, struct elf_supplement *supplement);

/* The checksum of a supplement counts as its build id. */
bool elf_file_has_build_id(const struct elf_file *file, const uint8_t *build_id, size_t size);
bool elf_file_has_dwarf(const struct elf_file *file);

/* Steps to the next section, from NULL to the first. Its name is never NULL. */
bool elf_file_next_section(const struct elf_file *file, Elf_Scn **section, GElf_Shdr *header,
                           const char **name);
/* NULL if there is none, or its contents were stripped. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* Decompresses a section if need be, so that libelf gives its true contents from then on. False if
 * it is corrupt. */
bool elf_file_inflate(const struct elf_file *file, Elf_Scn *section);
/* Makes libelf give these bytes as the section's contents. They must outlive its file. */
bool elf_file_replace_contents(Elf_Scn *section, const void *bytes, size_t size);

/* The bytes that are loaded at `address`, up to the end of their segment; NULL if none are. */
const uint8_t *elf_file_bytes_at(const struct elf_file *file, uint64_t address, size_t *size);

#endif
