#include "agent/code/elf_image.h"

#include <string.h>

#include "agent/base/sys.h"

enum { MAX_HEADERS = 64 };

static struct unwind_range range_of(const Elf64_Phdr *header, uintptr_t bias) {
    return (struct unwind_range){bias + header->p_vaddr, bias + header->p_vaddr + header->p_memsz};
}

static void widen(struct unwind_range *range, struct unwind_range part) {
    range->start = range->end != 0 ? MIN(range->start, part.start) : part.start;
    range->end = MAX(range->end, part.end);
}

/* The readable segment that holds an address; empty if there is none. */
static struct unwind_range segment_at(const Elf64_Phdr *headers, size_t count, uintptr_t bias,
                                      uintptr_t address) {
    for (size_t i = 0; i < count; i++) {
        struct unwind_range range = range_of(&headers[i], bias);
        if (headers[i].p_type == PT_LOAD && (headers[i].p_flags & PF_R) != 0 &&
            address >= range.start && address < range.end)
            return range;
    }
    return (struct unwind_range){0};
}

enum { ANY_NOTE_TYPE = 0 };

/* Returns the note's content, or NULL. */
static const uint8_t *find_note_in(struct elf_notes notes, const char *owner, uint32_t type,
                                   size_t *content_size) {
    const uint8_t *bytes = (const uint8_t *)notes.range.start;
    size_t size = notes.range.end - notes.range.start;
    size_t mask = notes.alignment - 1;
    size_t owner_size = strlen(owner) + 1;
    for (size_t at = 0; bytes != NULL && at + sizeof(Elf64_Nhdr) <= size;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(bytes + at);
        size_t content = (at + sizeof *note + note->n_namesz + mask) & ~mask;
        if (content + note->n_descsz > size)
            break;
        if ((type == ANY_NOTE_TYPE || note->n_type == type) && note->n_namesz >= owner_size &&
            memcmp(note + 1, owner, owner_size) == 0) {
            *content_size = note->n_descsz;
            return bytes + content;
        }
        at = (content + note->n_descsz + mask) & ~mask;
    }
    return NULL;
}

bool elf_image_has_note(const struct elf_image *image, const char *owner) {
    for (size_t i = 0; i < image->note_segment_count; i++)
        if (find_note_in(image->notes[i], owner, ANY_NOTE_TYPE, &(size_t){0}) != NULL)
            return true;
    return false;
}

static void read_notes(struct elf_notes notes, struct elf_image *image) {
    size_t size;
    const uint8_t *build_id = find_note_in(notes, "GNU", NT_GNU_BUILD_ID, &size);
    if (build_id != NULL && size <= ELF_IMAGE_MAX_BUILD_ID) {
        image->build_id = build_id;
        image->build_id_size = size;
    }
    if (image->note_segment_count < ELF_IMAGE_MAX_NOTE_SEGMENTS)
        image->notes[image->note_segment_count++] = notes;
}

static void add_read_only(struct unwind_range segment, struct elf_image *image) {
    for (size_t i = COUNT_OF(image->read_only) - 1; i > 0; i--)
        image->read_only[i] = image->read_only[i - 1];
    image->read_only[0] = segment;
}

void elf_image_read(const Elf64_Phdr *headers, size_t count, uintptr_t bias,
                    struct elf_image *image) {
    uintptr_t page_mask = sys_page_size() - 1;
    *image = (struct elf_image){.module.bias = bias};
    for (const Elf64_Phdr *header = headers; header < headers + count; header++) {
        struct unwind_range range = range_of(header, bias);
        if (header->p_type == PT_LOAD) {
            if (image->span.end == 0)
                image->first_mapping = (struct unwind_range){
                    range.start & ~page_mask,
                    (range.start + header->p_filesz + page_mask) & ~page_mask};
            widen(&image->span, range);
            if ((header->p_flags & PF_X) != 0)
                widen(&image->module.code, range);
            if ((header->p_flags & PF_W) != 0 && header->p_filesz > 0)
                image->data = (struct unwind_range){range.start, range.start + header->p_filesz};
            if ((header->p_flags & (PF_R | PF_W)) == PF_R)
                add_read_only(range, image);
        } else if (header->p_type == PT_DYNAMIC) {
            image->dynamic = range;
        } else if (header->p_type == PT_GNU_EH_FRAME) {
            image->module.tables = segment_at(headers, count, bias, range.start);
            image->module.eh_frame_hdr = image->module.tables.end != 0 ? range.start : 0;
        } else if (header->p_type == PT_NOTE &&
                   range.end <= segment_at(headers, count, bias, range.start).end) {
            read_notes((struct elf_notes){range, header->p_align == 8 ? 8 : 4}, image);
        }
    }
}

bool elf_image_read_mapped(uintptr_t start, uintptr_t bias, struct elf_image *image) {
    struct {
        Elf64_Ehdr file;
        Elf64_Phdr segments[MAX_HEADERS];
    } headers;
    _Static_assert(sizeof headers <= 4096, "it lies in the first page, so one read gets it all");
    if (!sys_read_memory(start, &headers, sizeof headers) ||
        memcmp(headers.file.e_ident, ELFMAG, SELFMAG) != 0 || headers.file.e_phnum > MAX_HEADERS)
        return false;
    /* Tools such as patchelf move the program headers away from their usual place. */
    if (headers.file.e_phoff != sizeof headers.file &&
        !sys_read_memory(start + headers.file.e_phoff, headers.segments,
                         headers.file.e_phnum * sizeof(Elf64_Phdr)))
        return false;
    elf_image_read(headers.segments, headers.file.e_phnum, bias, image);
    return true;
}
