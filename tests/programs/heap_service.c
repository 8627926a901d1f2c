/* Does to its heap what its arguments say, in turn. Each function allocates blocks of BLOCK bytes.
 *   keep N, leak N    allocate N blocks in that function; `release` frees the kept ones
 *   leak-small N      the same with blocks of 8 bytes
 *   churn N           leaks N beside a hot loop; `regrow N` resizes a block, and fails to a mapping
 *   release-elsewhere the same, on another thread
 *   map N             maps N pages in `map`; `unmap FIRST COUNT` gives some of them back
 *   drip N MS         leaks N blocks in `drip`, one every MS milliseconds of work
 *   label VALUE, start, stop, work MS, sleep MS, fork, exec, hang, kill-in MS */
#include "tests/hosts/host.h"

#include "agent/xagent.h"

enum { BLOCK = 1000, MAX_KEPT = 1 << 20 };

static void *kept[MAX_KEPT];
static long kept_count;
static void *volatile sink;
static char *mapping;

__attribute__((noipa)) static void keep(long count) {
    while (count-- > 0 && kept_count < MAX_KEPT)
        kept[kept_count++] = malloc(BLOCK);
}

__attribute__((noipa)) static void leak(long count) {
    while (count-- > 0)
        sink = malloc(BLOCK);
}

__attribute__((noipa)) static void leak_small(long count) {
    while (count-- > 0)
        sink = malloc(8);
}

__attribute__((noipa)) static void drip(long count, long milliseconds) {
    for (; count > 0; count--) {
        sink = malloc(BLOCK);
        spin_marker(milliseconds * MS);
    }
}

__attribute__((noipa)) static void map(long pages) {
    mapping = mmap(NULL, (size_t)(pages * getpagesize()), PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(mapping != MAP_FAILED);
}

__attribute__((noipa)) static void *wrapped_malloc(size_t size) {
    return sink = malloc(size);
}

/* A hot loop, and a leak that is 500 times slower, behind one wrapper. */
__attribute__((noipa)) static void leak_beside_churn(long count) {
    for (long i = 0; i < 500 * count; i++) {
        free(wrapped_malloc(BLOCK / 2));
        if (i % 500 == 0)
            wrapped_malloc(BLOCK);
    }
}

__attribute__((noipa)) static void regrow(long count) {
    sink = reallocarray(malloc((size_t)count * BLOCK), (size_t)count + 1, BLOCK);
    MUST(mremap(mapping, (size_t)getpagesize(), SIZE_MAX / 4, MREMAP_MAYMOVE) == MAP_FAILED);
}

static void *release(void *unused) {
    while (kept_count > 0)
        free(kept[--kept_count]);
    return unused;
}

/* By the kernel, so that no thread of the program need be awake. */
static void kill_in(long milliseconds) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec when = {.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000000}};
    MUST(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    MUST(timer_settime(timer, 0, &when, NULL) == 0);
}

/* In a wait that the agent does not wrap. */
static void hang(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
}

/* The parent waits, and then ends. */
static void go_on_in_child(void) {
    pid_t child = fork();
    if (child == 0)
        return;
    expect_exit(child, 0);
    exit(0);
}

static char **words;

static long number(void) {
    MUST(*words != NULL);
    return strtol(*words++, NULL, 10);
}

static int is(const char *command) {
    return strcmp(*words, command) == 0 && words++;
}

static void obey_with_two_numbers(void) {
    int drips = is("drip");
    MUST(drips || is("unmap"));
    long first = number();
    long second = number();
    if (drips)
        drip(first, second);
    else
        MUST(munmap(mapping + first * getpagesize(), (size_t)(second * getpagesize())) == 0);
}

static void obey(void) {
    if (is("keep"))
        keep(number());
    else if (is("leak"))
        leak(number());
    else if (is("leak-small"))
        leak_small(number());
    else if (is("churn"))
        leak_beside_churn(number());
    else if (is("regrow"))
        regrow(number());
    else if (is("release"))
        release(NULL);
    else if (is("release-elsewhere"))
        join_thread(start_thread(release, NULL));
    else if (is("map"))
        map(number());
    else if (is("label"))
        xagent_set_label("phase", *words++);
    else if (is("start"))
        xagent_start();
    else if (is("stop"))
        xagent_stop();
    else if (is("work"))
        spin_marker(number() * MS);
    else if (is("sleep"))
        usleep((useconds_t)(number() * MS));
    else if (is("fork"))
        go_on_in_child();
    else if (is("exec"))
        execv("/proc/self/exe", words - 1);
    else if (is("kill-in"))
        kill_in(number());
    else if (is("hang"))
        hang();
    else
        obey_with_two_numbers();
}

int main(int argc, char **argv) {
    for (words = argv + 1; words < argv + argc;)
        obey();
    return 0;
}
