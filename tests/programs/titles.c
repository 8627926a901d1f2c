/* Changes its title as PostgreSQL and nginx do, and works for 100 ms under each. With "hide", it
 * makes the pages of its arguments unreadable instead. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void work(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

/* Returns the end of the place that the strings had. */
static char *move_environment(char *end) {
    for (char **entry = environ; *entry != NULL; entry++) {
        end = *entry == end ? end + strlen(end) + 1 : end;
        *entry = strdup(*entry);
    }
    return end;
}

int main(int argc, char **argv) {
    char *start = argv[0];
    char *end = move_environment(argv[argc - 1] + strlen(argv[argc - 1]) + 1);
    if (strcmp(argv[1], "hide") == 0) {
        /* The caller gives so many arguments that their pointers keep the frames off this page. */
        uintptr_t page_size = (uintptr_t)getpagesize();
        char *page = (char *)((uintptr_t)start & ~(page_size - 1));
        if (mprotect(page, (size_t)(end - page), PROT_NONE) != 0)
            return 1;
        work();
        _exit(0);
    }
    work();
    argv[1] = NULL;
    if (fork() == 0) {
        strncpy(start, "titles: reading", (size_t)(end - start));
        work();
        strncpy(start, "titles: <b>writing\033[2J", (size_t)(end - start));
        work();
        work();
        return 0;
    }
    wait(NULL);
    return 0;
}
