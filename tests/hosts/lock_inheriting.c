/* A priority-inheriting mutex goes to waiters of one priority in the order in which they came. */
#include "locks.h"

#include <sys/syscall.h>

enum { WAITERS = 3 };

static pthread_mutex_t mutex;
static _Atomic long newest_tid;
static long served;

static void *wait_in_line(void *number) {
    newest_tid = syscall(SYS_gettid);
    GIVES(pthread_mutex_lock(&mutex), 0);
    CHECK(served++ == (long)number, "waiter %ld was served out of turn", (long)number);
    GIVES(pthread_mutex_unlock(&mutex), 0);
    return NULL;
}

static int is_asleep(long tid) {
    char text[256] = "";
    snprintf(text, sizeof text, "/proc/self/task/%ld/stat", tid);
    int fd = open(text, O_RDONLY);
    MUST(fd >= 0 && read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    return strstr(text, ") S ") != NULL;
}

int main(void) {
    pthread_t waiters[WAITERS];
    init_mutex(&mutex, PTHREAD_MUTEX_ERRORCHECK, pthread_mutexattr_setprotocol,
               PTHREAD_PRIO_INHERIT);
    GIVES(pthread_mutex_lock(&mutex), 0);
    GIVES(pthread_mutex_lock(&mutex), EDEADLK);
    for (long i = 0; i < WAITERS; i++) {
        newest_tid = 0;
        waiters[i] = start_thread(wait_in_line, (void *)i);
        do
            usleep(20 * MS);
        while (newest_tid == 0 || !is_asleep(newest_tid));
    }
    GIVES(pthread_mutex_unlock(&mutex), 0);
    for (int i = 0; i < WAITERS; i++)
        join_thread(waiters[i]);
    return spin_and_pass();
}
