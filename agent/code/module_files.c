#include "agent/code/module_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>

#include "agent/base/notes.h"
#include "agent/base/sys.h"
#include "agent/code/exports.h"
#include "agent/code/exports_copy.h"
#include "agent/code/loader.h"
#include "agent/shared/string_buffer.h"

#define DELETED_MARK " (deleted)"

enum { MAX_FILES = MODULE_FILES_MOST, BLOCK_SIZE = 32 << 10, UNKNOWABLE_SIZE = 1 };
enum { LOOKS_AT_ONCE = 8, MOST_BYTES_ON_SUSPICION = 256 << 10 };

/* Where an object lies in memory. */
struct place {
    struct dynamic_object object;
    struct unwind_range first_mapping;
    uintptr_t build_id;
};

struct file {
    uint64_t fingerprint;
    struct writer_module description;
    struct place first_place;
    _Atomic uintptr_t shift;     /* from there to where it was last met */
    _Atomic unsigned generation; /* the loader's, at that time */
    _Atomic bool is_written;
    _Atomic bool is_gone; /* and its exports were tried for */
    uint8_t build_id[ELF_IMAGE_MAX_BUILD_ID];
    char path[];
};

/* Memory is mapped as it is needed: to a host that calls mlockall, even untouched pages count. */
struct block {
    _Atomic size_t used;
    char bytes[BLOCK_SIZE - sizeof(size_t)];
};

/* Two threads that meet a file at once may both add it, which costs only an id. */
static struct {
    const char *working_directory;
    _Atomic uint32_t count;
    _Atomic uint32_t looks;
    struct block *_Atomic block;
    struct file *_Atomic by_index[MAX_FILES];
    _Atomic uint8_t tags[MAX_FILES]; /* of the fingerprints, so that a search reads few files */
} files;

void module_files_init(const char *working_directory) {
    files.working_directory = working_directory;
}

static bool read_link(const char *link, char path[PATH_MAX]) {
    long length = SYS(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
    path[MAX(length, 0)] = '\0';
    return path[0] == '/';
}

static bool read_mapped_path(struct unwind_range mapping, char path[PATH_MAX]) {
    char link[64];
    struct string_buffer text = STRING_IN(link);
    string_add(&text, "/proc/self/map_files/");
    string_add_hex(&text, mapping.start);
    string_add(&text, "-");
    string_add_hex(&text, mapping.end);
    return read_link(link, path);
}

/* The folder that a relative name was meant for is likelier the first than the current one. */
static void guess_path(const char *name, char path[PATH_MAX]) {
    struct string_buffer text = string_in(path, PATH_MAX);
    while (string_starts_with(name, "./"))
        name += 2;
    if (name[0] != '/') {
        string_add(&text, files.working_directory);
        string_add(&text, "/");
    }
    string_add(&text, name);
    if (name[0] == '/' || sys_stat(path, &(struct stat){0}) == 0 ||
        SYS(SYS_getcwd, path, PATH_MAX) <= 0)
        return;
    text.length = strlen(path);
    string_add(&text, "/");
    string_add(&text, name);
}

static bool is_missing(const char *path) {
    return sys_stat(path, &(struct stat){0}) == -ENOENT;
}

/* Returns false if the file at the path is known not to be the one that was loaded. */
static bool find_path(const struct elf_image *image, const char *name, uint32_t flags,
                      char path[PATH_MAX]) {
    bool name_will_do = name[0] == '/' && !string_starts_with(name, "/proc/") &&
                        !string_starts_with(name, "/dev/fd/") && image->build_id_size > 0 &&
                        (flags & FORMAT_MODULE_IS_PROGRAM) == 0;
    /* These two are met at start-up, and stay for module_files_put_vanished to look at. */
    if (name_will_do && (flags != 0 || string_ends_with(name, "/libc.so.6"))) {
        guess_path(name, path);
        return true;
    }
    if (!read_mapped_path(image->first_mapping, path)) {
        guess_path(name, path);
        return !is_missing(path);
    }
    bool is_deleted = string_ends_with(path, DELETED_MARK);
    if (name_will_do)
        guess_path(name, path);
    else if (is_deleted)
        path[strlen(path) - strlen(DELETED_MARK)] = '\0';
    return !is_deleted;
}

/* A library that was unpacked there is often deleted only after its process has ended. */
static bool is_temporary(const char *path) {
    return string_starts_with(path, "/tmp/") || string_starts_with(path, "/var/tmp/") ||
           string_starts_with(path, "/dev/shm/");
}

static uint64_t fingerprint_of(const struct writer_module *module) {
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (string_hash(module->path) + module->file_size) * odd + module->modified_ns;
    for (size_t i = 0; i < module->build_id_size; i++)
        hash = (hash ^ hash >> 32) * odd + module->build_id[i];
    return hash != 0 ? hash : 1;
}

static void *allocate(size_t size) {
    size = (size + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);
    struct block *block = files.block;
    size_t offset = block != NULL ? atomic_fetch_add(&block->used, size) : BLOCK_SIZE;
    if (offset + size <= sizeof block->bytes)
        return block->bytes + offset;
    if ((block = sys_map(sizeof *block)) == NULL)
        return NULL;
    block->used = size;
    files.block = block;
    return block->bytes;
}

static uint32_t intern(struct writer_module module, const struct place *place) {
    uint64_t fingerprint = fingerprint_of(&module);
    uint8_t tag = (uint8_t)(fingerprint >> 56);
    uint32_t count = MIN(atomic_load(&files.count), MAX_FILES);
    for (uint32_t index = 0; index < count; index++) {
        const struct file *known = files.tags[index] == tag ? files.by_index[index] : NULL;
        if (known != NULL && known->fingerprint == fingerprint)
            return FORMAT_FIRST_MODULE + index;
    }
    size_t path_size = strlen(module.path) + 1;
    uint32_t index = count < MAX_FILES ? files.count++ : MAX_FILES;
    struct file *file = index < MAX_FILES ? allocate(sizeof *file + path_size) : NULL;
    if (file == NULL) {
        NOTE_WARNING("Some libraries have no names: memory ran out, or there were over 8,000.");
        return 0;
    }
    module.path = memcpy(file->path, module.path, path_size);
    if (module.build_id != NULL)
        module.build_id = memcpy(file->build_id, module.build_id, module.build_id_size);
    file->description = module;
    file->first_place = *place;
    file->fingerprint = fingerprint;
    files.tags[index] = tag;
    files.by_index[index] = file;
    return FORMAT_FIRST_MODULE + index;
}

/* Takes over `copy`, which may be NULL. Returns whether it was kept. */
static bool keep_exports(struct file *file, struct writer_exports *copy) {
    const struct writer_exports *none = NULL;
    if (copy != NULL && atomic_compare_exchange_strong(&file->description.exports, &none, copy))
        return true;
    exports_copy_discard(copy);
    return false;
}

static uint32_t add_file(struct writer_module module, const struct place *place, bool is_gone) {
    struct writer_exports *copy = NULL;
    if (is_gone && module.build_id_size == 0) {
        /* Nothing else tells such files of one name apart. */
        copy = exports_copy(&place->object, FORMAT_MAX_EXPORTS_SIZE);
        module.modified_ns = copy != NULL ? exports_copy_hash(copy) : 0;
    }
    uint32_t id = intern(module, place);
    if (id == 0) {
        exports_copy_discard(copy);
        return 0;
    }
    struct file *file = files.by_index[id - FORMAT_FIRST_MODULE];
    file->shift = place->object.bias - file->first_place.object.bias;
    file->generation = loader_generation();
    /* Once it is written, only module_files_put_vanished can make up for the exports. */
    if (copy == NULL && file->description.exports == NULL && !file->is_written &&
        (is_gone || (module.flags == 0 && is_temporary(module.path))))
        copy = exports_copy(&place->object,
                            is_gone ? FORMAT_MAX_EXPORTS_SIZE : MOST_BYTES_ON_SUSPICION);
    keep_exports(file, copy);
    return id;
}

uint32_t module_files_add(const struct elf_image *image, const char *name, uint32_t flags) {
    char path[PATH_MAX];
    struct place place = {exports_object_of(image), image->first_mapping,
                          (uintptr_t)image->build_id};
    struct writer_module module = {
        .flags = flags,
        .bias = image->module.bias,
        .start = image->span.start,
        .end = image->span.end,
        .path = path,
        .build_id = image->build_id,
        .build_id_size = image->build_id_size,
    };
    if ((flags & FORMAT_MODULE_IS_VDSO) != 0) {
        const Elf64_Ehdr *header = (const Elf64_Ehdr *)image->span.start;
        module.path = "[vdso]";
        module.image = (const uint8_t *)header;
        module.image_size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
        return intern(module, &place);
    }
    bool is_same_file = find_path(image, name, flags, path);
    if (image->build_id_size == 0) {
        struct stat status = {.st_size = UNKNOWABLE_SIZE};
        if (is_same_file)
            sys_stat(path, &status);
        module.file_size = (uint64_t)status.st_size;
        module.modified_ns = (uint64_t)sys_timespec_ns(status.st_mtim);
    }
    return add_file(module, &place, !is_same_file);
}

/* Whether no other object has taken the place where the file was last met. */
static bool is_still_loaded(const struct file *file, uintptr_t shift) {
    uint8_t build_id[ELF_IMAGE_MAX_BUILD_ID];
    size_t size = file->description.build_id_size;
    if (size == 0)
        return file->description.flags != 0 || file->generation == loader_generation();
    return sys_read_memory(file->first_place.build_id + shift, build_id, size) &&
           memcmp(build_id, file->build_id, size) == 0;
}

static bool save_exports_if_gone(struct file *file) {
    if (!file->is_written || file->is_gone || file->description.exports != NULL ||
        (file->description.flags & FORMAT_MODULE_IS_VDSO) != 0)
        return false;
    char path[PATH_MAX];
    uintptr_t shift = file->shift;
    struct unwind_range mapping = file->first_place.first_mapping;
    bool is_gone =
        read_mapped_path((struct unwind_range){mapping.start + shift, mapping.end + shift}, path)
            ? string_ends_with(path, DELETED_MARK)
            : is_missing(file->path);
    if (!is_gone || !is_still_loaded(file, shift))
        return false;
    struct dynamic_object object = file->first_place.object;
    object.dynamic += shift;
    object.start += shift;
    object.bias += shift;
    struct writer_exports *copy = exports_copy(&object, FORMAT_MAX_EXPORTS_SIZE);
    if (!is_still_loaded(file, shift)) {
        exports_copy_discard(copy);
        return false;
    }
    file->is_gone = true;
    return keep_exports(file, copy);
}

void module_files_put_vanished(struct writer *writer, bool looks_at_all) {
    uint32_t count = module_files_end() - FORMAT_FIRST_MODULE;
    uint32_t wanted = looks_at_all ? count : MIN(count, LOOKS_AT_ONCE);
    uint32_t first = atomic_fetch_add(&files.looks, wanted);
    for (uint32_t look = 0; look < wanted; look++) {
        uint32_t index = (first + look) % count;
        struct file *file = files.by_index[index];
        if (file != NULL && save_exports_if_gone(file))
            writer_put_module(writer, FORMAT_FIRST_MODULE + index);
    }
}

const struct writer_module *module_files_get_for_writing(uint32_t id) {
    struct file *file = files.by_index[id - FORMAT_FIRST_MODULE];
    file->is_written = true;
    return &file->description;
}

const struct writer_module *module_files_get(uint32_t id) {
    const struct file *file = files.by_index[id - FORMAT_FIRST_MODULE];
    return file != NULL ? &file->description : NULL;
}

uint32_t module_files_end(void) {
    return FORMAT_FIRST_MODULE + MIN(atomic_load(&files.count), MAX_FILES);
}
