/* What must work wherever the agent runs: threads, a callback from libc, and a library that is
 * loaded late, unloaded and loaded again. Each part burns PART_US of CPU time. Needs no /proc.
 * Usage: portable PLUGIN */
#include "tests/hosts/host.h"

#define PART_US (100 * MS)
#define FRAME __attribute__((noinline, used))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

#ifdef PLUGIN
FRAME void in_plugin(long us) {
    spin_marker(us);
    NO_TAIL_CALL();
}
#else
FRAME static void inner(void) {
    spin_marker(PART_US);
    NO_TAIL_CALL();
}

FRAME static void outer(void) {
    inner();
    NO_TAIL_CALL();
}

FRAME static void *in_thread(void *argument) {
    outer();
    return argument;
}

FRAME static int in_callback(const void *left, const void *right) {
    static int calls;
    if (calls++ == 0)
        outer();
    return *(const int *)left - *(const int *)right;
}

FRAME static void use_plugin(const char *path) {
    void *plugin = load_plugin(path);
    ((void (*)(long))find_symbol(plugin, "in_plugin"))(PART_US / 2);
    MUST(dlclose(plugin) == 0);
}

int main(int argc, char **argv) {
    MUST(argc == 2);
    printf("pid %d\n", (int)getpid());
    fflush(stdout);
    run_threads(2, in_thread);
    int numbers[] = {2, 1};
    qsort(numbers, COUNT(numbers), sizeof numbers[0], in_callback);
    use_plugin(argv[1]);
    use_plugin(argv[1]);
    return pass();
}
#endif
