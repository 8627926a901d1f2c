/* Spends its time in cheap calls of functions that the agent wraps or hooks. With an argument it
 * also has a signalfd for SIGURG, which makes the agent wait in other functions than it asks for.
 */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { CPU_MS_A_PHASE = 60, CALLS_A_CLOCK_READING = 500 };

static int sockets[2];
static int epoll_fd;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *volatile kept;

#define PHASE(name, calls)                                          \
    __attribute__((noinline)) static void name(void) {              \
        for (int round = 0; round < CALLS_A_CLOCK_READING; round++) \
            (void)(calls);                                          \
    }

PHASE(use_sockets, (send(sockets[0], "x", 1, 0), read(sockets[1], (char[1]){0}, 1) == 1))
PHASE(use_epoll, epoll_wait(epoll_fd, &(struct epoll_event){0}, 1, 0))
PHASE(use_poll, poll(NULL, 0, 0))
PHASE(use_syscall, syscall(SYS_futex, &(int){0}, FUTEX_WAIT, 1, NULL, NULL, 0))
PHASE(use_mask, pthread_sigmask(SIG_BLOCK, &(sigset_t){0}, NULL))
PHASE(use_mutex, (pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex)))
PHASE(use_heap, (kept = malloc(100), free(kept)))

static void repeat(void (*phase)(void)) {
    clock_t end = clock() + CPU_MS_A_PHASE * (CLOCKS_PER_SEC / 1000);
    while (clock() < end)
        phase();
}

int main(int argument_count, char **arguments) {
    (void)arguments;
    if (argument_count > 1) {
        sigset_t signals;
        sigemptyset(&signals);
        sigaddset(&signals, SIGURG);
        sigprocmask(SIG_BLOCK, &signals, NULL);
        if (signalfd(-1, &signals, 0) < 0)
            return 1;
    }
    epoll_fd = epoll_create1(0);
    if (epoll_fd < 0 || socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets) != 0)
        return 1;
    void (*const phases[])(void) = {use_sockets, use_epoll, use_poll, use_syscall,
                                    use_mask,    use_mutex, use_heap};
    for (size_t i = 0; i < sizeof phases / sizeof *phases; i++)
        repeat(phases[i]);
    return 0;
}
