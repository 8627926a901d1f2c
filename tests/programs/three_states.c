/* Waits of known number and length. It prints what it has measured itself, as JSON. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define MS 1000000L

struct account {
    long elapsed, running, ready, switches;
};

static atomic_bool is_over;
static int requests[2], replies[2];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static long clock_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static long switches(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static struct account account(void) {
    struct account now = {0};
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    if (file != NULL && (fscanf(file, "%*d %ld", &now.ready) != 1 || fclose(file) != 0))
        exit(1);
    now.elapsed = clock_ns(CLOCK_MONOTONIC);
    now.running = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    now.switches = switches();
    return now;
}

static void report(struct account start, long longest) {
    struct account end = account();
    printf("{\"elapsed\": %ld, \"running\": %ld, \"ready\": %ld, \"switches\": %ld, "
           "\"longest\": %ld}\n",
           end.elapsed - start.elapsed, end.running - start.running, end.ready - start.ready,
           end.switches - start.switches, longest);
}

KEEP static void work(long time_ns) {
    long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + time_ns;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        for (volatile int i = 0; i < 5000; i++)
            continue;
}

/* Returns how long it took. */
KEEP static long nap(long time_ns) {
    long start_ns = clock_ns(CLOCK_MONOTONIC);
    nanosleep(&(struct timespec){.tv_nsec = time_ns}, NULL);
    return clock_ns(CLOCK_MONOTONIC) - start_ns;
}

static void *rival(void *unused) {
    while (!is_over)
        continue;
    return unused;
}

/* Each of its turns is shorter than a period. */
static void *fitful_rival(void *unused) {
    while (!is_over) {
        work(MS / 3);
        nap(MS / 3);
    }
    return unused;
}

static void start(void *(*routine)(void *), int count) {
    pthread_t thread;
    while (count-- > 0)
        pthread_create(&thread, NULL, routine, NULL);
}

static void share_one_cpu(int rivals) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    start(rival, rivals);
}

KEEP static long busy(void) {
    work(150 * MS);
    return 0;
}

KEEP static long interrupted(void) {
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    for (long end_ns = clock_ns(CLOCK_MONOTONIC) + 600 * MS; clock_ns(CLOCK_MONOTONIC) < end_ns;)
        work(MS);
    return 0;
}

/* A batch thread does not preempt its rival when it wakes. */
KEEP static long woken(void) {
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    for (int i = 0; i < 60; i++)
        nap(3 * MS);
    return 0;
}

/* Its own calls must not end its turns, so it reads no CPU clock. */
KEEP static long rested(void) {
    for (long end_ns = clock_ns(CLOCK_MONOTONIC) + 400 * MS; clock_ns(CLOCK_MONOTONIC) < end_ns;)
        continue;
    is_over = 1;
    return nap(200 * MS);
}

KEEP static long short_naps(void) {
    for (int i = 0; i < 500; i++)
        nap(MS / 5);
    return 0;
}

KEEP static long long_naps(void) {
    long longest = 0;
    for (int i = 0; i < 3; i++) {
        long length = nap(i == 1 ? 150 * MS : 10 * MS);
        longest = length > longest ? length : longest;
    }
    return longest;
}

KEEP static long idle_reads(void) {
    char byte;
    int fd = open("/dev/zero", O_RDONLY);
    for (int i = 0; i < 20000; i++)
        if (read(fd, &byte, 1) != 1)
            exit(1);
    return close(fd);
}

KEEP static long sleeps(void) {
    long longest = short_naps() + idle_reads();
    work(50 * MS);
    return longest + long_naps();
}

static void *answer(void *unused) {
    char byte;
    while (read(requests[0], &byte, 1) == 1 && write(replies[1], &byte, 1) == 1)
        continue;
    return unused;
}

KEEP static long ask(void) {
    char byte = 0;
    for (int i = 0; i < 20000; i++)
        if (write(requests[1], &byte, 1) != 1 || read(replies[0], &byte, 1) != 1)
            exit(1);
    return 0;
}

static void *hold(void *unused) {
    int fd = open("lock", O_RDWR | O_CREAT, 0600);
    if (flock(fd, LOCK_EX) != 0 || pthread_mutex_lock(&mutex) != 0 || write(replies[1], "", 1) != 1)
        exit(1);
    nap(100 * MS);
    close(fd);
    nap(100 * MS);
    pthread_mutex_unlock(&mutex);
    return unused;
}

KEEP static long locks(void) {
    char byte;
    if (read(replies[0], &byte, 1) != 1 || flock(open("lock", O_RDWR), LOCK_EX) != 0)
        exit(1);
    return pthread_mutex_lock(&mutex) + pthread_mutex_unlock(&mutex);
}

int main(int count, char **words) {
    const char *way = count > 1 ? words[1] : "";
    long (*job)(void) = sleeps;
    if (pipe(requests) != 0 || pipe(replies) != 0)
        return 1;
    if (strcmp(way, "busy") == 0 || strcmp(way, "woken") == 0) {
        share_one_cpu(2);
        job = way[0] == 'b' ? busy : woken;
    } else if (strcmp(way, "interrupted") == 0) {
        share_one_cpu(0);
        start(fitful_rival, 1);
        job = interrupted;
    } else if (strcmp(way, "rested") == 0) {
        share_one_cpu(3);
        job = rested;
    } else if (strcmp(way, "crowd") == 0) {
        share_one_cpu(16);
        job = long_naps;
    } else if (strcmp(way, "ask") == 0) {
        start(answer, 1);
        job = ask;
    } else if (strcmp(way, "locks") == 0) {
        start(hold, 1);
        job = locks;
    }
    struct account before = account();
    report(before, job());
    return 0;
}
