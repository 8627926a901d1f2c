/* Finds the auxiliary vector behind its environment, spawns with a huge environment from a tiny
 * stack, and locks all its memory within the usual limit of 8 MiB. */
#include "host.h"

#include <elf.h>
#include <spawn.h>

enum { VARIABLES = 3000, USUAL_LOCK_LIMIT = 8 << 20 };

static void *spawn(void *environment) {
    pid_t child;
    MUST(posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environment) == 0);
    expect_exit(child, 0);
    return NULL;
}

int main(int argc, char **argv, char **environment) {
    static char *large[VARIABLES + 1];
    (void)argc, (void)argv;
    int count = 0;
    for (; environment[count] != NULL; count++)
        large[count] = environment[count];
    const Elf64_auxv_t *entry = (const Elf64_auxv_t *)(environment + count + 1);
    while (entry->a_type != AT_NULL && entry->a_type != AT_PAGESZ)
        entry++;
    CHECK(entry->a_type == AT_PAGESZ, "there is no auxiliary vector");

    while (count < VARIABLES)
        large[count++] = "FILLER=1";
    pthread_attr_t tiny;
    pthread_t thread;
    MUST(pthread_attr_init(&tiny) == 0 && pthread_attr_setstacksize(&tiny, PTHREAD_STACK_MIN) == 0);
    MUST(pthread_create(&thread, &tiny, spawn, large) == 0);
    join_thread(thread);

    struct rlimit limit;
    MUST(getrlimit(RLIMIT_MEMLOCK, &limit) == 0);
    MUST(limit.rlim_cur < USUAL_LOCK_LIMIT || mlockall(MCL_CURRENT) == 0);
    spin_marker(200 * MS);
    return pass();
}
