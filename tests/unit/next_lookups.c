/* As a preloaded library, reads lines of NAME or NAME VERSION, and prints those for which the
 * agent's own lookup and the loader disagree, and then the number of lines. Built with
 * agent/base/next_scope.c. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "agent/base/next_scope.h"

__attribute__((constructor)) static void compare(void) {
    if (!next_scope_init()) {
        puts("declined");
        return;
    }
    int count = 0;
    for (char line[256]; fgets(line, sizeof line, stdin) != NULL; count++) {
        const char *name = strtok(line, " \n");
        const char *version = strtok(NULL, " \n");
        void *right = version != NULL ? dlvsym(RTLD_NEXT, name, version) : dlsym(RTLD_NEXT, name);
        if (next_scope_find(name, version) != right)
            printf("%s %s\n", name, version != NULL ? version : "");
    }
    printf("%d\n", count);
}
