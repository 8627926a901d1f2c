/* Calls chains of the functions that generate.py wrote, linked in or loaded from libraries. As in
 * the pause workload, chains are 32 deep, share their outer frames and differ in the inner eight.
 * HOT is how many functions take part, in 4,096 chains; 0 is all of them, in ever new chains.
 * SECONDS is the CPU time of all threads together. Prints the private dirty memory in KB, taken
 * before any thread ends. Usage: chains THREADS HOT SECONDS [LIBRARY]... */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <link.h>

enum { DEPTH = 32, SHARED_DEPTH = 24, PATHS = 4096, MAX_LIBRARIES = 1000, PAGE = 4096 };
enum { MAX_THREADS = 1000, CALLS_PER_CHECK = 256 };

/* Each function calls the first of the links that it is given, with the rest. */
typedef void link_function(const void *links);

/* Entries are distances from themselves to a function, so that loading relocates nothing. */
extern const int32_t linked_table[] __asm__("__start_function_table") __attribute__((weak));
extern const int32_t linked_table_end[] __asm__("__stop_function_table") __attribute__((weak));

static const int32_t *tables[MAX_LIBRARIES] = {linked_table};
static size_t table_count = 1;
static size_t table_size;
static size_t hot_count;
static int64_t thread_budget_us;
static pthread_barrier_t together;

static void end_chain(const void *links) {
    (void)links;
}

static link_function *function_at(size_t index) {
    const int32_t *entry = tables[index % table_count] + index / table_count;
    return (link_function *)((uintptr_t)entry + *entry);
}

static void call_chain(link_function **links, uint64_t path) {
    size_t choices = hot_count > 0 ? hot_count : table_count * table_size;
    for (size_t depth = SHARED_DEPTH; depth < DEPTH; depth++) {
        path = path * 6364136223846793005ULL + 1442695040888963407ULL;
        links[depth] = function_at((path >> 32) % choices);
    }
    links[0](links + 1);
}

static void *work(void *argument) {
    link_function *links[DEPTH + 1] = {[DEPTH] = end_chain};
    for (size_t depth = 0; depth < SHARED_DEPTH; depth++)
        links[depth] = function_at(depth);
    pthread_barrier_wait(&together);
    int64_t end_us = clock_us(CLOCK_THREAD_CPUTIME_ID) + thread_budget_us;
    for (uint64_t round = 0; clock_us(CLOCK_THREAD_CPUTIME_ID) < end_us;)
        for (int i = 0; i < CALLS_PER_CHECK; i++, round++)
            call_chain(links, hot_count > 0 ? round % PATHS : round);
    pthread_barrier_wait(&together);
    return argument;
}

static void *work_and_stay(void *argument) {
    work(argument);
    pthread_barrier_wait(&together);
    return argument;
}

static void load_tables(char **paths, size_t count) {
    MUST(count <= MAX_LIBRARIES);
    for (table_count = 0; table_count < count; table_count++) {
        void *library = dlopen(paths[table_count], RTLD_NOW);
        if (library == NULL)
            fail("%s", dlerror());
        tables[table_count] = dlsym(library, "table");
        table_size = (const int32_t *)dlsym(library, "table_end") - tables[table_count];
    }
}

static int make_resident(struct dl_phdr_info *program, size_t size, void *unused) {
    (void)size, (void)unused;
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        const volatile char *start = (const char *)(program->dlpi_addr + segment->p_vaddr);
        for (size_t at = 0; segment->p_type == PT_LOAD && at < segment->p_filesz; at += PAGE)
            (void)start[at];
    }
    return 1;
}

static void print_private_dirty(void) {
    static const char field[] = "Private_Dirty:";
    char line[256];
    FILE *totals = fopen("/proc/self/smaps_rollup", "r");
    MUST(totals != NULL);
    while (fgets(line, sizeof line, totals) != NULL)
        if (strncmp(line, field, strlen(field)) == 0)
            printf("%ld\n", atol(line + strlen(field)));
    fclose(totals);
}

int main(int argc, char **argv) {
    static pthread_t threads[MAX_THREADS];
    MUST(argc >= 4);
    int thread_count = atoi(argv[1]);
    MUST(thread_count >= 1 && thread_count <= MAX_THREADS);
    hot_count = (size_t)atol(argv[2]);
    thread_budget_us = (int64_t)(atof(argv[3]) * 1e6 / thread_count);
    if (thread_budget_us == 0)
        return 0;
    table_size = ((uintptr_t)linked_table_end - (uintptr_t)linked_table) / sizeof(int32_t);
    if (argc > 4)
        load_tables(argv + 4, (size_t)argc - 4);
    MUST(table_count * table_size >= DEPTH && hot_count <= table_count * table_size);
    if (hot_count == 0)
        dl_iterate_phdr(make_resident, NULL);

    pthread_barrier_init(&together, NULL, (unsigned)thread_count);
    for (int i = 1; i < thread_count; i++)
        threads[i] = start_thread(work_and_stay, NULL);
    work(NULL);
    print_private_dirty();
    pthread_barrier_wait(&together);
    for (int i = 1; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
