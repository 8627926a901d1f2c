/* For 0.4 s, one thread of each kind that a wall report must tell from an idle one. With an
 * argument, only the main thread, which waits as a pool's would. */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { RUN_MS = 400 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t never_posted;
static int silent[2];

static void *pool_worker(void *result) {
    return sem_wait(&never_posted) == 0 ? result : NULL;
}

static void *event_thread(void *result) {
    struct epoll_event event;
    return epoll_wait(epoll_create1(0), &event, 1, result == NULL ? RUN_MS : -1) == 0 ? result
                                                                                      : NULL;
}

static void *wants_mutex(void *result) {
    return pthread_mutex_lock(&mutex) == 0 ? result : NULL;
}

static void *HomeMadeLockAcquire(void *result) {
    return sem_wait(&never_posted) == 0 ? NULL : result;
}

static void *wants_input(void *result) {
    char byte;
    return read(silent[0], &byte, 1) == 1 ? result : NULL;
}

static void *wants_answer(void *result) {
    return poll(&(struct pollfd){silent[0], POLLIN, 0}, 1, -1) == 1 ? result : NULL;
}

static void on_signal(int number) {
    char byte;
    _exit(number + (int)read(silent[0], &byte, 1));
}

/* The signal is pending, so the handler runs inside sigsuspend. */
static void *stuck_in_handler(void *result) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    signal(SIGUSR1, on_signal);
    pthread_kill(pthread_self(), SIGUSR1);
    sigemptyset(&set);
    return sigsuspend(&set) == 0 ? result : NULL;
}

int main(int argc, char **argv) {
    void *(*const starts[])(void *) = {pool_worker,  pool_worker,         event_thread,
                                       wants_mutex,  HomeMadeLockAcquire, wants_input,
                                       wants_answer, stuck_in_handler};
    if (argc > 1) {
        return event_thread(NULL) != NULL;
    }
    if (sem_init(&never_posted, 0, 0) != 0 || pipe(silent) != 0 ||
        pthread_mutex_lock(&mutex) != 0) {
        return 1;
    }
    for (size_t index = 0; index < sizeof(starts) / sizeof(*starts); index++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, starts[index], argv) != 0) {
            return 1;
        }
    }
    return usleep(RUN_MS * 1000) != 0;
}
