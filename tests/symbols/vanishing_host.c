/* Usage: vanishing_host FATE LIBRARY FUNCTION [LIBRARY FUNCTION]...
 * Runs a function of each library, whose file meets that fate. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void *load_from_memfd(const char *path, const char *descriptor_folder) {
    int memory = memfd_create("plugin", 0);
    char name[64];
    sendfile(memory, open(path, O_RDONLY), NULL, INT_MAX);
    unlink(path);
    snprintf(name, sizeof name, "%s/%d", descriptor_folder, memory);
    return dlopen(name, RTLD_NOW);
}

int main(int count, char **words) {
    const char *fate = words[1];
    for (int i = 2; i + 1 < count; i += 2) {
        const char *path = words[i];
        void *library = fate[0] == '/' ? load_from_memfd(path, fate) : dlopen(path, RTLD_NOW);
        if (library == NULL)
            return fprintf(stderr, "%s\n", dlerror()), 1;
        if (strcmp(fate, "deleted") == 0)
            unlink(path);
        if (strcmp(fate, "replaced") == 0)
            rename("other.so", path);
        ((void (*)(void))dlsym(library, words[i + 1]))();
        if (strcmp(fate, "deleted late") == 0)
            unlink(path);
        else
            dlclose(library);
    }
    return 0;
}
