#include "tools/analysis/source_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/text.h"
#include "tools/symbols/paths.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MOST_MEBIBYTES = 64, TAB_WIDTH = 8 };

/* Compilers end a line at LF, at CRLF and at a lone CR. */
static void index_lines(struct source_file *file) {
    const char *next = file->content;
    if (strncmp(next, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
        next += strlen(BYTE_ORDER_MARK);
    }
    while (*next != '\0') {
        *ARRAY_APPEND(file->line_starts) = (uint32_t)(next - file->content);
        next += strcspn(next, "\r\n");
        next += *next == '\r';
        next += *next == '\n';
    }
    file->line_count = (uint32_t)file->line_starts.count;
}

/* Returns the problem, or NULL. */
static const char *read_text(struct source_file *file, int descriptor, off_t size) {
    if (size > (off_t)MOST_MEBIBYTES << 20) {
        return "it is larger than 64 MiB";
    }
    char *content = memory_zeroed((size_t)size + 1, 1);
    size_t used = 0;
    ssize_t got = 0;
    while ((got = read(descriptor, content + used, (size_t)size - used)) > 0) {
        used += (size_t)got;
    }
    const char *problem = got < 0                   ? strerror(errno)
                          : strlen(content) != used ? "it is not a text file"
                                                    : NULL;
    if (problem != NULL) {
        free(content);
    } else {
        file->content = content;
    }
    return problem;
}

/* Takes over `path`. Does nothing once a file has been read. */
static void try_path(struct source_file *file, char *path) {
    struct stat status;
    const char *problem = NULL;
    int descriptor = file->path == NULL ? path_open_regular(path, &status, &problem) : -1;
    if (descriptor >= 0) {
        problem = read_text(file, descriptor, status.st_size);
        close(descriptor);
        if (problem == NULL) {
            file->path = path;
            file->modified_ns = path_modified_ns(&status);
            index_lines(file);
            return;
        }
    }
    if (problem != NULL && file->problem == NULL) {
        file->problem = memory_copy_string(problem);
    }
    free(path);
}

static void try_remap(struct source_file *file, const char *path, const char *remap) {
    const char *equals = strchr(remap, '=');
    if (equals == NULL) {
        return;
    }
    size_t size = (size_t)(equals - remap);
    while (size > 0 && remap[size - 1] == '/') {
        size--;
    }
    const char *target = equals[1] != '\0' ? equals + 1 : ".";
    if (size == 1 && remap[0] == '.' && path[0] != '/') {
        try_path(file, memory_format("%s/%s", target, path));
    } else if (strncmp(path, remap, size) == 0 && (path[size] == '/' || path[size] == '\0')) {
        try_path(file, memory_format("%s%s", target, path + size));
    }
}

static void try_directories(struct source_file *file, const char *path,
                            const struct string_list *directories) {
    for (const char *tail = path; *(tail += strspn(tail, "/")) != '\0';
         tail += strcspn(tail, "/")) {
        for (size_t index = 0; index < directories->count; index++) {
            try_path(file, memory_format("%s/%s", directories->items[index], tail));
        }
    }
}

bool source_file_is_made_up(const char *path) {
    return path[0] == '<' && text_ends_with(path, ">");
}

bool source_file_load(struct source_file *file, const char *path,
                      const struct source_options *options) {
    *file = (struct source_file){0};
    if (source_file_is_made_up(path)) {
        file->problem = memory_copy_string("that code was not read from a file");
        return false;
    }
    for (size_t index = 0; index < options->remaps.count; index++) {
        try_remap(file, path, options->remaps.items[index]);
    }
    try_directories(file, path, &options->directories);
    if (options->sysroot != NULL) {
        try_path(file, path_in_sysroot(options->sysroot, path));
    }
    try_path(file, memory_copy_string(path));
    if (file->path != NULL) {
        free(file->problem);
        file->problem = NULL;
    } else if (file->problem == NULL) {
        file->problem = memory_copy_string("it was not found");
    }
    return file->path != NULL;
}

static bool is_utf8(const char *bytes, size_t size) {
    uint32_t character;
    for (size_t offset = 0, length = 0; offset < size; offset += length) {
        length = text_decode(bytes + offset, size - offset, &character);
        if (length == 0) {
            return false;
        }
    }
    return true;
}

char *source_file_line(const struct source_file *file, uint32_t number) {
    if (number == 0 || number > file->line_count) {
        return NULL;
    }
    const char *line = file->content + file->line_starts.items[number - 1];
    size_t size = strcspn(line, "\r\n");
    while (size > 0 && strchr(" \t\f", line[size - 1]) != NULL) {
        size--;
    }
    bool is_latin1 = !is_utf8(line, size);
    ARRAY(uint8_t) text = {0};
    size_t column = 0;
    for (size_t offset = 0; offset < size; offset++) {
        uint8_t byte = (uint8_t)line[offset];
        if (byte == '\t') {
            do {
                *ARRAY_APPEND(text) = ' ';
            } while (++column % TAB_WIDTH != 0);
        } else if (byte >= 0x80 && is_latin1) {
            *ARRAY_APPEND(text) = 0xc0 | byte >> 6;
            *ARRAY_APPEND(text) = 0x80 | (byte & 0x3f);
            column++;
        } else {
            *ARRAY_APPEND(text) = byte;
            column += (byte & 0xc0) != 0x80;
        }
    }
    char *clean = text_clean(text.items, text.count);
    free(text.items);
    return clean;
}

bool source_file_is_newer(const struct source_file *file, const struct profile *profile,
                          const struct profile_module *module,
                          const struct source_options *options) {
    if (file->path != NULL && module->kind == PROFILE_MODULE_SCRIPT) {
        return file->modified_ns > profile->start_real_ns;
    }
    if (file->path == NULL || module->kind != PROFILE_MODULE_FILE) {
        return false;
    }
    uint64_t built_ns = module->modified_ns;
    if (built_ns == 0) {
        /* Whatever has happened to the binary since, it was built before the recording ended. */
        built_ns = profile->start_real_ns + profile->last_ns;
        char *binary = path_in_sysroot(options->sysroot, module->path);
        struct stat status;
        if (stat(binary, &status) == 0 && path_modified_ns(&status) < built_ns) {
            built_ns = path_modified_ns(&status);
        }
        free(binary);
    }
    return file->modified_ns > built_ns;
}

void source_file_free(struct source_file *file) {
    free(file->path);
    free(file->problem);
    free(file->content);
    free(file->line_starts.items);
    *file = (struct source_file){0};
}
