/* crowd THREADS busy|idle: returns from main while so many threads compute or sleep. It prints how
 * many mappings they added to the process, and for busy ones the CPU time of starting them, in ns.
 */
#include "tests/hosts/host.h"

static pthread_barrier_t start;

__attribute__((noipa)) static void *compute(void *unused) {
    pthread_barrier_wait(&start);
    for (;;)
        __asm__ volatile("");
    return unused;
}

static void *rest(void *unused) {
    pthread_barrier_wait(&start);
    for (;;)
        pause();
    return unused;
}

static int count_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    MUST(maps != NULL);
    int count = 0;
    for (int character; (character = getc(maps)) != EOF;)
        count += character == '\n';
    fclose(maps);
    return count;
}

int main(int argc, char **argv) {
    MUST(argc == 3);
    unsigned count = (unsigned)atoi(argv[1]);
    int is_busy = strcmp(argv[2], "busy") == 0;
    int mappings_before = count_mappings();
    pthread_barrier_init(&start, NULL, count + 1);
    for (unsigned i = 0; i < count; i++) {
        pthread_t thread;
        MUST(pthread_create(&thread, NULL, is_busy ? compute : rest, NULL) == 0);
    }
    printf("%d\n", count_mappings() - mappings_before);
    if (is_busy)
        printf("%ld\n", clock_us(CLOCK_PROCESS_CPUTIME_ID) * 1000);
    pthread_barrier_wait(&start);
    while (is_busy && clock() < CLOCKS_PER_SEC)
        usleep(50000);
}
