#include "agent/code/module_files.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>

#include "agent/base/notes.h"
#include "agent/base/sys.h"
#include "agent/shared/string_buffer.h"

#define DELETED_MARK " (deleted)"

enum { MAX_FILES = MODULE_FILES_MOST, BLOCK_SIZE = 32 << 10, UNKNOWABLE_SIZE = 1 };

struct file {
    uint64_t fingerprint;
    struct writer_module description;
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

static bool read_mapped_path(const struct elf_image *image, char path[PATH_MAX]) {
    char link[64];
    struct string_buffer text = STRING_IN(link);
    string_add(&text, "/proc/self/map_files/");
    string_add_hex(&text, image->first_mapping.start);
    string_add(&text, "-");
    string_add_hex(&text, image->first_mapping.end);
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

/* Returns false if the file at the path is known not to be the one that was loaded. */
static bool find_path(const struct elf_image *image, const char *name, uint32_t flags,
                      char path[PATH_MAX]) {
    bool name_will_do = name[0] == '/' && !string_starts_with(name, "/proc/") &&
                        image->build_id_size > 0 && (flags & FORMAT_MODULE_IS_PROGRAM) == 0;
    if (name_will_do || !read_mapped_path(image, path))
        guess_path(name, path);
    if (!string_ends_with(path, DELETED_MARK))
        return true;
    path[strlen(path) - strlen(DELETED_MARK)] = '\0';
    return false;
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

static uint32_t intern(struct writer_module module) {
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
    file->fingerprint = fingerprint;
    files.tags[index] = tag;
    files.by_index[index] = file;
    return FORMAT_FIRST_MODULE + index;
}

uint32_t module_files_add(const struct elf_image *image, const char *name, uint32_t flags) {
    char path[PATH_MAX];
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
        return intern(module);
    }
    bool is_same_file = find_path(image, name, flags, path);
    if (image->build_id_size == 0) {
        struct stat status = {.st_size = UNKNOWABLE_SIZE};
        if (is_same_file)
            sys_stat(path, &status);
        module.file_size = (uint64_t)status.st_size;
        module.modified_ns = (uint64_t)sys_timespec_ns(status.st_mtim);
    }
    return intern(module);
}

const struct writer_module *module_files_get(uint32_t id) {
    const struct file *file = files.by_index[id - FORMAT_FIRST_MODULE];
    return file != NULL ? &file->description : NULL;
}

uint32_t module_files_end(void) {
    return FORMAT_FIRST_MODULE + MIN(atomic_load(&files.count), MAX_FILES);
}
