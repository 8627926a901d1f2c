/* Does its work in one thread that pthread_create's wrapper does not start, while main sleeps.
 * Prints that thread's CPU time and its life, in microseconds. The argument names the kind. */
#include "tests/hosts/clones.h"
#include "tests/hosts/notifications.h"

#include <linux/io_uring.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <threads.h>

#define WORK_US (200 * MS)

static long used_us;
static sem_t done;

static __attribute__((noinline)) void work(void) {
    int64_t start_us = clock_us(CLOCK_MONOTONIC);
    MUST(usleep(50 * MS) == 0);
    size_t size = 2000 * (size_t)getpagesize();
    char *pages = map_guarded(size);
    madvise(pages, size, MADV_NOHUGEPAGE);
    memset(pages, 1, size);
    used_us = spin_bare(WORK_US);
    dprintf(STDOUT_FILENO, "%ld %ld\n", used_us, (long)(clock_us(CLOCK_MONOTONIC) - start_us));
}

#ifdef PLUGIN
static pthread_t early;

static void *worker(void *leaves_abruptly) {
    work();
    if (leaves_abruptly != NULL)
        pthread_exit(NULL);
    return NULL;
}

__attribute__((constructor)) static void start_early(void) {
    (void)done;
    if (getenv("START_EARLY") != NULL)
        early = start_thread(worker, NULL);
}

static int c11_worker(void *result) {
    work();
    return *(int *)result;
}

void plugin_run(void *leaves_abruptly) {
    if (getenv("USE_C11") != NULL) {
        thrd_t thread;
        int result = 0;
        MUST(thrd_create(&thread, c11_worker, &(int){-7}) == thrd_success &&
             thrd_join(thread, &result) == thrd_success && result == -7);
        return;
    }
    join_thread(early != 0 ? early : start_thread(worker, leaves_abruptly));
}
#else
static void run_in(void *plugin, void *leaves_abruptly) {
    CHECK(plugin != NULL, "loading: %s", dlerror());
    ((void (*)(void *))find_symbol(plugin, "plugin_run"))(leaves_abruptly);
}

static void notified(union sigval unused) {
    (void)unused;
    work();
    sem_post(&done);
}

BARE static int cloned(void *leaves_abruptly) {
    used_us = spin_bare(WORK_US);
    return leaves_abruptly != NULL ? (int)bare_call(SYS_exit, 0, 0) : 0;
}

typedef int clone_function(int (*)(void *), void *, int, void *, ...);

static void run_clone(clone_function *start, int flags, void *leaves_abruptly, int keeps_busy) {
    pid_t tid;
    MUST(start(cloned, map_guarded(4096) + 1024, THREAD_FLAGS | flags, leaves_abruptly, &tid, NULL,
               &tid) > 0);
    while (keeps_busy && __atomic_load_n(&tid, __ATOMIC_ACQUIRE) != 0)
        spin_marker(MS);
    join_clone(&tid);
    printf("%ld 0\n", used_us);
}

static void *unseen(void *blocks_signals) {
    MUST(prctl(PR_SET_NAME, "hidden") == 0);
    uint64_t all = ~UINT64_C(0);
    if (blocks_signals != NULL)
        ((long (*)(long, ...))blocks_signals)(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, 8);
    spin_bare(3 * WORK_US);
    printf("%ld 0\n", (long)clock_us(CLOCK_THREAD_CPUTIME_ID));
    fflush(stdout);
    sem_post(&done);
    pause();
    return NULL;
}

/* For threads that only a look around can find. */
static void wait_awake(void) {
    while (sem_trywait(&done) != 0) {
        spin_marker(2 * MS);
        usleep(4 * MS);
    }
}

static void run_unseen(void *libc, void *blocks_signals) {
    pthread_t thread;
    __typeof__(&pthread_create) create = find_symbol(libc, "pthread_create");
    MUST(create(&thread, NULL, unseen, blocks_signals) == 0);
    wait_awake();
}

/* Returns 0 if the system has no io_uring. Its polling thread spins while it waits for entries. */
static int run_io_uring(void) {
    struct io_uring_params wishes = {.flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 5000};
    long ring = syscall(SYS_io_uring_setup, 1, &wishes);
    if (ring < 0)
        return 0;
    for (int i = 0; i < 500 && clock_us(CLOCK_PROCESS_CPUTIME_ID) < WORK_US / 2; i++) {
        syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0);
        usleep(10 * MS);
    }
    return clock_us(CLOCK_PROCESS_CPUTIME_ID) >= WORK_US / 2;
}

int main(int count, char **arguments) {
    enum { NOT_AVAILABLE = 77 };
    static struct aiocb block;
    MUST(count == 2 && sem_init(&done, 0, 0) == 0);
    const char *kind = arguments[1];
    void *abruptly = strstr(kind, "abrupt") != NULL ? &block : NULL;
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    if (strstr(kind, "early") != NULL)
        setenv("START_EARLY", "1", 1);
    if (strstr(kind, "c11") != NULL)
        setenv("USE_C11", "1", 1);
    if (strstr(kind, "deepbind") != NULL) {
        run_in(dlopen(own_path(".plugin.so"), RTLD_NOW | RTLD_DEEPBIND), abruptly);
    } else if (strstr(kind, "dlmopen") != NULL) {
        run_in(dlmopen(LM_ID_NEWLM, own_path(".plugin.so"), RTLD_LAZY), abruptly);
    } else if (strcmp(kind, "bare-clone") == 0) {
        run_clone(find_symbol(libc, "clone"), 0, NULL, 1);
    } else if (strstr(kind, "clone") != NULL) {
        run_clone(clone, strstr(kind, "no-tls") != NULL ? CLONE_SETTLS : 0, abruptly, 0);
    } else if (strstr(kind, "unseen") != NULL) {
        run_unseen(libc, strstr(kind, "blocking") != NULL ? find_symbol(libc, "syscall") : NULL);
    } else if (strcmp(kind, "aio") == 0) {
        notify_by_aio(&block, in_new_thread(notified, NULL));
        wait_awake();
    } else if (strcmp(kind, "io_uring") == 0) {
        return run_io_uring() ? 0 : NOT_AVAILABLE;
    } else {
        if (strcmp(kind, "timer") == 0)
            notify_by_timer(in_new_thread(notified, NULL));
        else if (!notify_by_queue(in_new_thread(notified, NULL)))
            return NOT_AVAILABLE;
        MUST(sem_wait(&done) == 0);
    }
    return 0;
}
#endif
