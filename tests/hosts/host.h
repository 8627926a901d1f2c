/* Shared by all hosts. A host exits 0 with "ok" as its last line of output, or
 * prints the cause to stderr and exits 1. Include this header first. */
#ifndef HOST_H
#define HOST_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS 1000L /* durations are in microseconds */
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* CHECK states what the host expects; MUST wraps a call that has to succeed. */
#define CHECK(cond, ...)       \
    do {                       \
        if (!(cond))           \
            fail(__VA_ARGS__); \
    } while (0)
#define MUST(cond) CHECK(cond, "line %d: %s (errno: %m)", __LINE__, #cond)

__attribute__((noreturn, noinline, unused, format(printf, 1, 2))) static void
fail(const char *format, ...) {
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text - 1, format, args);
    va_end(args);
    memcpy(text + strlen(text), "\n", 2);
    (void)!write(STDERR_FILENO, text, strlen(text));
    _exit(1);
}

static inline int pass(void) {
    MUST(write(STDOUT_FILENO, "ok\n", 3) == 3);
    return 0;
}

static inline int64_t clock_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int64_t host_spun_us;

/* Burns at least `us` of this thread's CPU time in rounds of about 0.1 ms, and
 * returns the number of rounds. Async-signal-safe; uses no floating point and
 * very little stack. The symbol has the same name in C and C++. */
static long spin_marker(long us) __asm__("spin_marker");
__attribute__((noinline, noclone, used)) static long spin_marker(long us) {
    int64_t start = clock_us(CLOCK_THREAD_CPUTIME_ID), now = start;
    uint64_t x = 1;
    long rounds = 0;
    do {
        for (int i = 0; i < 80000; i++) {
            x = x * 6364136223846793005u + 1;
            __asm__ volatile("" : "+r"(x));
        }
        int64_t before = now;
        now = clock_us(CLOCK_THREAD_CPUTIME_ID);
        __atomic_fetch_add(&host_spun_us, now - before, __ATOMIC_RELAXED);
        rounds++;
    } while (now - start < us);
    return rounds;
}

/* True until spin_marker has burned 0.35 s over all threads and 0.45 s have
 * passed since the first call, whatever the number of cores. */
static inline int more_work(void) {
    static int64_t first_call;
    int64_t now = clock_us(CLOCK_MONOTONIC), start = 0;
    if (__atomic_compare_exchange_n(&first_call, &start, now, 0, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
        return 1;
    return now - start < 450 * MS || __atomic_load_n(&host_spun_us, __ATOMIC_RELAXED) < 350 * MS;
}

/* A thread body that only spins. */
static inline void *spinner(void *arg) {
    while (more_work())
        spin_marker(1 * MS);
    return arg;
}

static inline pthread_t start_thread(void *(*body)(void *), void *arg) {
    pthread_t thread;
    int error = pthread_create(&thread, NULL, body, arg);
    CHECK(error == 0, "pthread_create: %s", strerror(error));
    return thread;
}

static inline void *join_thread(pthread_t thread) {
    void *result;
    int error = pthread_join(thread, &result);
    CHECK(error == 0, "pthread_join: %s", strerror(error));
    return result;
}

static inline void run_threads(int count, void *(*body)(void *)) {
    pthread_t threads[128];
    MUST(count <= COUNT(threads));
    for (int i = 0; i < count; i++)
        threads[i] = start_thread(body, NULL);
    for (int i = 0; i < count; i++)
        join_thread(threads[i]);
}

static inline void set_handler(int sig, void (*handler)(int, siginfo_t *, void *), int flags) {
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    MUST(sigaction(sig, &action, NULL) == 0);
}

static inline void expect_exit(pid_t child, int code) {
    int status;
    MUST(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == code,
          "child ended with wait status %#x, expected exit code %d", status, code);
}

/* The executable's own path followed by `suffix`, in allocated memory. */
static inline char *own_path(const char *suffix) {
    char exe[PATH_MAX], *path;
    ssize_t length = readlink("/proc/self/exe", exe, sizeof exe);
    MUST(length > 0 && asprintf(&path, "%.*s%s", (int)length, exe, suffix) > 0);
    return path;
}

static inline void *load_plugin(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin, "dlopen: %s", dlerror());
    return plugin;
}

static inline void *find_symbol(void *plugin, const char *name) {
    void *symbol = dlsym(plugin, name);
    CHECK(symbol, "dlsym: %s", dlerror());
    return symbol;
}

/* Writable memory that starts just above an inaccessible page and has another after it. */
static inline char *map_guarded(size_t size) {
    size_t page = (size_t)getpagesize();
    char *base = (char *)mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(base != MAP_FAILED && mprotect(base + page, size, PROT_READ | PROT_WRITE) == 0);
    return base + page;
}

static inline ssize_t host_last_flush(void *check, const char *data, size_t size) {
    (void)data;
    ((void (*)(void))check)();
    return (ssize_t)size;
}

/* Runs `check` after all exit handlers and library destructors. exit() flushes
 * streams last, so the call is hung on a stream with one byte buffered. */
static inline void run_at_very_end(void (*check)(void)) {
    cookie_io_functions_t io = {NULL, host_last_flush, NULL, NULL};
    FILE *stream = fopencookie((void *)check, "w", io);
    MUST(stream && fputc('.', stream) != EOF);
}

#endif
