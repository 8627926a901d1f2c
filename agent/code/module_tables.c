#include "agent/code/module_tables.h"

#include <errno.h>
#include <fcntl.h>

#include "agent/base/lock.h"
#include "agent/base/notes.h"
#include "agent/base/private_descriptors.h"
#include "agent/base/sys.h"
#include "agent/code/frame_sections.h"
#include "agent/code/module_files.h"
#include "agent/code/modules.h"

/* They bound the one pause, and the memory. */
enum { LARGEST_SECTION = 64 << 20, LARGEST_SEARCH = 64 << 20 };

/* A module's state is one of these, or else its list. */
enum { NOT_LOADED, LOADING, HAS_NONE };
static _Atomic uintptr_t states[FORMAT_FIRST_MODULE + MODULE_FILES_MOST];

struct loading {
    struct tables_request request;
    struct elf_image image;
    const struct writer_module *file;
    long fd;
    bool has_read_file;
    struct frame_sections headers;
    struct unwind_section eh_frame;
    struct unwind_section debug_frame;
};

static void unmap(struct unwind_range range) {
    uintptr_t start = range.start & ~(sys_page_size() - 1);
    if (range.end > start)
        SYS(SYS_munmap, start, range.end - start);
}

static struct unwind_range map(size_t size) {
    uintptr_t start = size > 0 ? (uintptr_t)sys_map(size) : 0;
    return (struct unwind_range){start, start != 0 ? start + size : 0};
}

static bool read_file(void *loading, uint64_t offset, void *out, size_t size) {
    return SYS(SYS_pread64, ((struct loading *)loading)->fd, out, size, offset) == (long)size;
}

static struct unwind_range copy_section(struct loading *loading, const Elf64_Shdr *header) {
    if ((header->sh_flags & SHF_COMPRESSED) != 0 || header->sh_size > LARGEST_SECTION)
        return (struct unwind_range){0};
    struct unwind_range copy = map(header->sh_size);
    if (copy.start == 0 ||
        read_file(loading, header->sh_offset, (void *)copy.start, header->sh_size))
        return copy;
    unmap(copy);
    return (struct unwind_range){0};
}

/* Where there is a build id, frame_sections_find checks that. */
static bool may_be_loaded_file(const struct loading *loading) {
    struct stat status;
    return SYS(SYS_fstat, loading->fd, &status) == 0 && S_ISREG(status.st_mode) &&
           (loading->image.build_id_size > 0 ||
            ((uint64_t)status.st_size == loading->file->file_size &&
             (uint64_t)sys_timespec_ns(status.st_mtim) == loading->file->modified_ns));
}

static void copy_from(const char *path, struct loading *loading) {
    loading->fd = SYS(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (loading->fd < 0)
        return;
    struct frame_sections *headers = &loading->headers;
    loading->has_read_file = may_be_loaded_file(loading) &&
                             frame_sections_find(read_file, loading, &loading->image, headers);
    if (loading->has_read_file && loading->request.wants_eh_frame)
        loading->eh_frame = (struct unwind_section){copy_section(loading, &headers->eh_frame),
                                                    headers->eh_frame.sh_addr, false};
    if (loading->has_read_file && loading->request.wants_debug_frame)
        loading->debug_frame =
            (struct unwind_section){copy_section(loading, &headers->debug_frame), 0, true};
    SYS(SYS_close, loading->fd);
}

static void copy_from_file(void *argument) {
    struct loading *loading = argument;
    copy_from(loading->file->path, loading);
    if (!loading->has_read_file && (loading->file->flags & FORMAT_MODULE_IS_PROGRAM) != 0)
        copy_from("/proc/self/exe", loading);
}

/* Linkers put .eh_frame near the end of a read-only segment. */
static struct unwind_section search_segment(const struct unwind_module *module,
                                            struct unwind_range segment) {
    size_t size = MIN(segment.end - segment.start, (size_t)LARGEST_SEARCH);
    struct unwind_range copy = map(size);
    struct unwind_section section = {copy, segment.end - size - module->bias, false};
    if (copy.start == 0 || !sys_read_memory(segment.end - size, (void *)copy.start, size) ||
        !unwind_search_for_eh_frame(&section, module)) {
        unmap(copy);
        return (struct unwind_section){0};
    }
    uintptr_t page_mask = sys_page_size() - 1;
    unmap((struct unwind_range){copy.start, section.bytes.start & ~page_mask});
    uintptr_t tail = (section.bytes.end + page_mask) & ~page_mask;
    unmap((struct unwind_range){tail, copy.end});
    return section;
}

static void copy_sections(struct loading *loading) {
    if (loading->request.may_open_file) {
        private_descriptors_call(copy_from_file, loading, loading->request.is_alone);
        /* A private table has room. */
        if (loading->fd == -EMFILE && loading->request.is_alone)
            private_descriptors_call(copy_from_file, loading, false);
    }
    if (loading->has_read_file || !loading->request.wants_eh_frame)
        return;
    const struct elf_image *image = &loading->image;
    for (size_t i = 0; i < COUNT_OF(image->read_only) && loading->eh_frame.bytes.start == 0; i++)
        loading->eh_frame = search_segment(&image->module, image->read_only[i]);
}

static void explain_losses(const struct loading *loading) {
    const struct frame_sections *headers = &loading->headers;
    const char *path = loading->file->path;
    if (!loading->has_read_file)
        return;
    if (loading->request.wants_eh_frame && headers->eh_frame.sh_size > LARGEST_SECTION)
        NOTE_WARNING("Stacks in ", path,
                     " may be cut: its .eh_frame has no index, and is over 64 MiB. Link it with "
                     "-Wl,--eh-frame-hdr.");
    if (!loading->request.wants_debug_frame)
        return;
    if ((headers->debug_frame.sh_flags & SHF_COMPRESSED) != 0)
        NOTE_WARNING("Stacks in ", path,
                     " may be cut: its .debug_frame is compressed. Run `objcopy "
                     "--decompress-debug-sections` on it.");
    else if (headers->debug_frame.sh_size > LARGEST_SECTION)
        NOTE_WARNING("Stacks in ", path,
                     " may be cut: its .debug_frame is over 64 MiB. Build it with "
                     "-fasynchronous-unwind-tables.");
}

static size_t size_of_table(size_t count) {
    return sizeof(struct unwind_copied_table) + count * sizeof(struct unwind_index_entry);
}

/* Takes the copy over, and returns the list with it in front. */
static const struct unwind_copied_table *add_table(const struct unwind_section *section,
                                                   const struct unwind_module *module,
                                                   const struct unwind_copied_table *list) {
    size_t count = unwind_index_section(section, module, NULL);
    struct unwind_copied_table *table = count > 0 ? sys_map(size_of_table(count)) : NULL;
    if (table == NULL) {
        unmap(section->bytes);
        return list;
    }
    struct unwind_index_entry *entries = (struct unwind_index_entry *)(table + 1);
    unwind_index_section(section, module, entries);
    *table = (struct unwind_copied_table){*section, entries, count, list};
    return table;
}

static const struct unwind_copied_table *load(const struct unwind_module *module,
                                              struct tables_request request) {
    struct loading loading = {.request = request, .file = module_files_get(module->id)};
    if ((!request.wants_eh_frame && !request.wants_debug_frame) || loading.file == NULL ||
        (loading.file->flags & (FORMAT_MODULE_IS_VDSO | FORMAT_MODULE_IS_AGENT)) != 0 ||
        !modules_image_at(module->code.start, &loading.image))
        return NULL;
    copy_sections(&loading);
    explain_losses(&loading);
    return add_table(&loading.eh_frame, module, add_table(&loading.debug_frame, module, NULL));
}

bool module_tables_find(uint32_t id, const struct unwind_copied_table **tables) {
    uintptr_t state = id < COUNT_OF(states) ? states[id] : HAS_NONE;
    *tables = state > HAS_NONE ? (const struct unwind_copied_table *)state : NULL;
    return state >= HAS_NONE;
}

/* A thread that went on without the tables would cache guesses for good, so it waits. If the other
 * is held up for too long, it does the work itself. */
const struct unwind_copied_table *module_tables_load(const struct unwind_module *module,
                                                     struct tables_request request) {
    const struct unwind_copied_table *tables;
    struct deadline deadline = {0};
    while (!module_tables_find(module->id, &tables)) {
        _Atomic uintptr_t *state = &states[module->id];
        if (atomic_compare_exchange_strong(state, &(uintptr_t){NOT_LOADED}, LOADING) ||
            !deadline_nap(&deadline)) {
            tables = load(module, request);
            *state = tables != NULL ? (uintptr_t)tables : HAS_NONE;
        }
    }
    return tables;
}

void module_tables_after_fork(void) {
    for (uint32_t id = 0; id < module_files_end(); id++)
        if (states[id] == LOADING)
            states[id] = NOT_LOADED;
}
