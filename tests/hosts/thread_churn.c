/* Thousands of short threads come and go; address space, descriptors and timers do not grow. */
#include "host.h"
#include <dirent.h>
#include <malloc.h>

struct usage {
    long kib, fds, timers;
};

static struct usage measure(void) {
    struct usage usage = {0, 0, 0};
    char line[256];
    FILE *file = fopen("/proc/self/status", "r");
    DIR *dir = opendir("/proc/self/fd");
    MUST(file && dir);
    while (fgets(line, sizeof line, file))
        sscanf(line, "VmSize: %ld", &usage.kib);
    while (readdir(dir))
        usage.fds++;
    fclose(file);
    closedir(dir);
    if ((file = fopen("/proc/self/timers", "r"))) { /* not in every kernel */
        while (fgets(line, sizeof line, file))
            usage.timers += strncmp(line, "ID:", 3) == 0;
        fclose(file);
    }
    return usage;
}

static void *worker(void *arg) {
    spin_marker(100);
    if (gettid() % 2)
        pthread_exit(arg);
    return arg;
}

int main(void) {
    /* One malloc arena, since each further one would reserve 64 MiB at a random moment. */
    MUST(mallopt(M_ARENA_MAX, 1));
    for (int i = 0; i < 25; i++)
        run_threads(8, worker);
    struct usage before = measure();
    for (int i = 0; i < 300 || (i < 600 && more_work()); i++)
        run_threads(8, worker);
    struct usage after = measure();
    CHECK(after.kib - before.kib < 8192, "address space grew by %ld KiB", after.kib - before.kib);
    CHECK(after.fds - before.fds <= 8, "%ld more descriptors are open", after.fds - before.fds);
    CHECK(after.timers - before.timers <= 8, "%ld more timers exist", after.timers - before.timers);
    return pass();
}
