#include "agent/host/executable.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/base/installed.h"
#include "agent/base/private_descriptors.h"
#include "agent/base/sys.h"
#include "agent/shared/string_buffer.h"

/* The kernel's limits on the first line of a script, and on scripts that name scripts. */
enum { HEAD_SIZE = 256, MAX_INTERPRETERS = 5 };
enum { MAX_SEGMENTS = 32 };

static struct stat own_loader;

void executable_init(void) {
    const Elf64_Phdr *segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
    size_t count = getauxval(AT_PHNUM);
    uintptr_t bias = 0;
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type == PT_PHDR)
            bias = (uintptr_t)segments - segments[i].p_vaddr;
        if (segments[i].p_type == PT_INTERP)
            sys_stat((const char *)(bias + segments[i].p_vaddr), &own_loader);
    }
}

static bool is_own_loader(const struct stat *status) {
    return status->st_dev == own_loader.st_dev && status->st_ino == own_loader.st_ino;
}

static enum executable_kind kind_by_loader(long fd, const Elf64_Phdr *segment) {
    char path[HEAD_SIZE] = {0};
    struct stat status = {0};
    SYS(SYS_pread64, fd, path, MIN(segment->p_filesz, sizeof path - 1), segment->p_offset);
    return sys_stat(path, &status) == 0 && is_own_loader(&status) ? EXECUTABLE_COMPATIBLE
                                                                  : EXECUTABLE_UNKNOWN;
}

static bool gains_privilege(const struct stat *status) {
    return ((status->st_mode & S_ISUID) != 0 && status->st_uid != SYS(SYS_getuid)) ||
           ((status->st_mode & S_ISGID) != 0 && status->st_gid != SYS(SYS_getgid));
}

static enum executable_kind kind_of_elf(long fd, const struct stat *status, const char *head) {
    Elf64_Ehdr header;
    memcpy(&header, head, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != ARCH_ELF_MACHINE)
        return EXECUTABLE_FOREIGN;
    if (gains_privilege(status))
        return EXECUTABLE_PRIVILEGED;
    Elf64_Phdr segments[MAX_SEGMENTS] = {0};
    long size = header.e_phnum * (long)sizeof *segments;
    if (header.e_phnum > MAX_SEGMENTS ||
        SYS(SYS_pread64, fd, segments, size, header.e_phoff) != size)
        return EXECUTABLE_UNKNOWN;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (segments[i].p_type == PT_INTERP)
            return kind_by_loader(fd, &segments[i]);
    /* The loader itself runs whichever program its arguments name. */
    return is_own_loader(status) ? EXECUTABLE_UNKNOWN : EXECUTABLE_STATIC;
}

static const char *interpreter_in(char *line) {
    while (*line == ' ' || *line == '\t')
        line++;
    char *end = line;
    while ((unsigned char)*end > ' ')
        end++;
    *end = '\0';
    return line;
}

/* Opening anything but a regular file could block, or have an effect. */
static bool is_regular(int folder, const char *path, struct stat *status) {
    return SYS(SYS_newfstatat, folder, path, status, AT_EMPTY_PATH) == 0 &&
           S_ISREG(status->st_mode);
}

static enum executable_kind read_kind(int folder, const char *path) {
    char head[HEAD_SIZE + 1] = {0};
    struct stat status = {0};
    for (int depth = 0; depth <= MAX_INTERPRETERS && is_regular(folder, path, &status); depth++) {
        bool is_open = path[0] == '\0';
        long fd = is_open ? folder : SYS(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            break;
        memset(head, 0, sizeof head);
        SYS(SYS_pread64, fd, head, HEAD_SIZE, 0);
        enum executable_kind kind = memcmp(head, ELFMAG, SELFMAG) == 0
                                        ? kind_of_elf(fd, &status, head)
                                        : EXECUTABLE_UNKNOWN;
        if (!is_open)
            SYS(SYS_close, fd);
        if (!string_starts_with(head, "#!"))
            return kind;
        folder = AT_FDCWD;
        path = interpreter_in(head + 2);
    }
    return EXECUTABLE_UNKNOWN;
}

struct inspection {
    const char *path;
    enum executable_kind kind;
};

static void inspect(void *argument) {
    struct inspection *inspection = argument;
    inspection->kind = read_kind(AT_FDCWD, inspection->path);
}

/* Closing a file would release all of the host's POSIX locks on it, so it is opened in another
 * table of descriptors, where the host's are of no use. A child of vfork has no locks. */
static enum executable_kind kind_of_file(int folder, const char *path) {
    if (path[0] == '\0')
        return read_kind(folder, path);
    struct inspection inspection = {path, EXECUTABLE_UNKNOWN};
    if (folder == AT_FDCWD || path[0] == '/') {
        signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
        private_descriptors_call(inspect, &inspection, !agent_tracks_process());
        sys_change_mask(SIG_SETMASK, mask);
    }
    return inspection.kind;
}

static size_t length_before(const char *text, char end) {
    size_t length = 0;
    while (text[length] != '\0' && text[length] != end)
        length++;
    return length;
}

static enum executable_kind kind_in_folders(const char *folders, const char *name) {
    for (;; folders++) {
        char path[PATH_MAX];
        size_t length = length_before(folders, ':');
        struct string_buffer text = STRING_IN(path);
        string_add_bytes(&text, folders, length);
        string_add(&text, length > 0 ? "/" : "");
        string_add(&text, name);
        if (is_regular(AT_FDCWD, path, &(struct stat){0}) &&
            SYS(SYS_faccessat, AT_FDCWD, path, X_OK) == 0)
            return kind_of_file(AT_FDCWD, path);
        folders += length;
        if (*folders == '\0')
            return EXECUTABLE_MISSING;
    }
}

enum executable_kind executable_kind_of(const struct executable_name *name,
                                        const char *search_path) {
    if (name->path == NULL || sys_is_forbidden(SYS_close) || sys_is_forbidden(SYS_newfstatat) ||
        sys_is_forbidden(SYS_faccessat))
        return EXECUTABLE_UNKNOWN;
    if (name->is_searched && name->path[length_before(name->path, '/')] == '\0')
        return kind_in_folders(search_path != NULL ? search_path : "/bin:/usr/bin", name->path);
    if (!is_regular(name->folder, name->path, &(struct stat){0}))
        return EXECUTABLE_MISSING;
    return kind_of_file(name->folder, name->path);
}
