/* A server of docs/recipes.md. It fills a large cache, then serves requests for about two seconds.
 * Each request has a short-lived buffer, and one in four leaks its session. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CACHE_ENTRIES = 12288, ENTRY_SIZE = 4096, BUFFER_SIZE = 2048, SESSION_SIZE = 1024 };
enum { BATCHES = 200, BATCH_SIZE = 200, PAUSE_US = 10000 };

static void *volatile latest;

static inline __attribute__((always_inline)) void use(void *block, size_t size) {
    if (block == NULL)
        abort();
    latest = memset(block, 1, size);
}

static __attribute__((noinline)) void fill_cache(void) {
    for (int entry = 0; entry < CACHE_ENTRIES; entry++)
        use(malloc(ENTRY_SIZE), ENTRY_SIZE);
}

static __attribute__((noinline)) void parse_request(void) {
    use(malloc(BUFFER_SIZE), BUFFER_SIZE);
    free(latest);
}

static __attribute__((noinline)) void open_session(void) {
    use(malloc(SESSION_SIZE), SESSION_SIZE);
}

static __attribute__((noinline)) void handle_request(int number) {
    parse_request();
    open_session();
    if (number % 4 != 0)
        free(latest);
    latest = NULL;
}

int main(void) {
    fill_cache();
    for (int batch = 0; batch < BATCHES; batch++) {
        for (int number = 0; number < BATCH_SIZE; number++)
            handle_request(number);
        usleep(PAUSE_US);
    }
    return 0;
}
