#include "tools/symbols/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/memory.h"
#include "tools/base/text.h"

enum { MAX_LINKS = 40, NANOSECONDS_PER_SECOND = 1000000000 }; /* links: as in the kernel */

static void replace(char **text, char *replacement) {
    free(*text);
    *text = replacement;
}

static bool is_component(const char *text, size_t size, const char *name) {
    return size == strlen(name) && memcmp(text, name, size) == 0;
}

static void drop_last_component(char *path) {
    char *slash = strrchr(path, '/');
    *(slash != NULL ? slash : path) = '\0';
}

char *path_in_sysroot(const char *sysroot, const char *path) {
    if (sysroot == NULL)
        return memory_copy_string(path);
    size_t root_size = strlen(sysroot);
    char *resolved = memory_copy_string(sysroot);
    char *pending = memory_copy_string(path);
    const char *next = pending;
    int links = 0;
    while (*(next += strspn(next, "/")) != '\0' && links <= MAX_LINKS) {
        const char *component = next;
        size_t size = strcspn(component, "/");
        next += size;
        if (is_component(component, size, "..")) {
            drop_last_component(resolved + root_size);
        } else if (!is_component(component, size, ".")) {
            replace(&resolved, memory_format("%s/%.*s", resolved, (int)size, component));
            char target[PATH_MAX];
            ssize_t length = readlink(resolved, target, sizeof target);
            if (length <= 0)
                continue;
            links++;
            drop_last_component(resolved + root_size);
            if (target[0] == '/')
                resolved[root_size] = '\0';
            replace(&pending, memory_format("%.*s/%s", (int)length, target, next));
            next = pending;
        }
    }
    if (links > MAX_LINKS)
        resolved[0] = '\0';
    free(pending);
    return resolved;
}

int path_open_regular(const char *path, struct stat *status, const char **problem) {
    if (stat(path, status) != 0) {
        *problem = errno == ENOENT || errno == ENOTDIR ? NULL : strerror(errno);
        return -1;
    }
    *problem = "it is not a regular file";
    if (!S_ISREG(status->st_mode))
        return -1;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0) {
        *problem = strerror(errno);
    } else if (fstat(descriptor, status) != 0 || !S_ISREG(status->st_mode)) {
        close(descriptor);
        descriptor = -1;
    }
    return descriptor;
}

uint64_t path_modified_ns(const struct stat *status) {
    return (uint64_t)status->st_mtim.tv_sec * NANOSECONDS_PER_SECOND +
           (uint64_t)status->st_mtim.tv_nsec;
}

char *path_of_source(const char *directory, const char *name) {
    size_t size = directory != NULL ? strlen(directory) : 0;
    /* libdw has joined some names with the directory already, which may itself be relative. */
    bool whole =
        size == 0 || name[0] == '/' || (strncmp(name, directory, size) == 0 && name[size] == '/');
    char *path = whole ? memory_copy_string(name) : memory_format("%s/%s", directory, name);
    /* Only the file system knows where `..` leads after a symbolic link, such as /lib. */
    char *real = path[0] == '/' && strstr(path, "/../") != NULL ? realpath(path, NULL) : NULL;
    if (real != NULL)
        replace(&path, real);
    else
        text_simplify_path(path);
    return path;
}

char *path_directory(const char *path) {
    const char *slash = strrchr(path, '/');
    if (slash == NULL)
        return memory_copy_string(".");
    return memory_format("%.*s", (int)(slash - path), path);
}
