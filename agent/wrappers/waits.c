/* The other blocking calls. In the default modes each is one test and a jump. */
#include <aio.h>
#include <fcntl.h>
#include <semaphore.h>
#include <sys/msg.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <threads.h>
#include <unistd.h>

#include "agent/wrappers/wrapper.h"

#ifdef __GLIBC__
#define ADDRESS __SOCKADDR_ARG
#define CONST_ADDRESS __CONST_SOCKADDR_ARG
#define MESSAGES_FLAGS int
#else
#define ADDRESS struct sockaddr *
#define CONST_ADDRESS const struct sockaddr *
#define MESSAGES_FLAGS unsigned
#endif

ssize_t __read_chk(int fd, void *buffer, size_t size, size_t capacity);
ssize_t __recv_chk(int fd, void *buffer, size_t size, size_t capacity, int flags);
ssize_t __recvfrom_chk(int fd, void *buffer, size_t size, size_t capacity, int flags, ADDRESS from,
                       socklen_t *from_size);
int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *end);

/* Asking the kernel costs a quarter of what guarding and timing the call does. A file or a device
 * may block whatever its flags say, but all that is opened by name has O_LARGEFILE too. */
static bool may_block(int fd) {
    return (SYS(SYS_fcntl, fd, F_GETFL) & ~(long)O_ACCMODE) != O_NONBLOCK;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own */
#define WRAP_TRANSFER(type, name, parameters, arguments) \
    WRAP_WAIT_IF(may_block(fd), type, name, NULL, parameters, arguments)
#define WRAP_MESSAGE(type, name, parameters, arguments)                                      \
    WRAP_WAIT_IF((flags & MSG_DONTWAIT) == 0 && may_block(fd), type, name, NULL, parameters, \
                 arguments)
/* NOLINTEND(bugprone-macro-parentheses) */

EXPORT ssize_t read(int fd, void *buffer, size_t size) {
    __typeof__(&read) call = NEXT(read);
    if (!blocking_call_announce())
        return call(fd, buffer, size);
    if (wrapper_is_signalfd(fd))
        return wrapper_read_signalfd(fd, buffer, size);
    if (!may_block(fd))
        return call(fd, buffer, size);
    struct wait wait;
    BLOCKING_CALL_BEGIN_IN(&wait, WAIT_PLAIN, call);
    ssize_t result = call(fd, buffer, size);
    blocking_call_end(&wait);
    return result;
}

EXPORT ssize_t __read_chk(int fd, void *buffer, size_t size, size_t capacity) {
    return size > capacity ? NEXT(__read_chk)(fd, buffer, size, capacity) : read(fd, buffer, size);
}

/* clang-format off */

/* A signal ends these early, even with SA_RESTART. */
WRAP_WAIT(int, nanosleep, (const struct timespec *time, struct timespec *left), (time, left))
WRAP_WAIT(int, clock_nanosleep,
          (clockid_t clock, int flags, const struct timespec *time, struct timespec *left),
          (clock, flags, time, left))
WRAP_WAIT(int, thrd_sleep, (const struct timespec *time, struct timespec *left), (time, left))
WRAP_WAIT(int, usleep, (useconds_t time), (time))
WRAP_WAIT(unsigned, sleep, (unsigned time), (time))
WRAP_WAIT(int, pause, (void), ())
WRAP_WAIT(int, sem_wait, (sem_t *semaphore), (semaphore))
WRAP_WAIT(int, sem_timedwait, (sem_t *semaphore, const struct timespec *end), (semaphore, end))
WRAP_WAIT(int, sem_clockwait, (sem_t *semaphore, clockid_t clock, const struct timespec *end),
          (semaphore, clock, end))
WRAP_WAIT(int, semop, (int id, struct sembuf *steps, size_t count), (id, steps, count))
WRAP_WAIT(int, semtimedop, (int id, struct sembuf *steps, size_t count, const struct timespec *time),
          (id, steps, count, time))
WRAP_WAIT(ssize_t, msgrcv, (int id, void *message, size_t size, long type, int flags),
          (id, message, size, type, flags))
WRAP_WAIT(int, msgsnd, (int id, const void *message, size_t size, int flags),
          (id, message, size, flags))
WRAP_WAIT(int, aio_suspend, (const struct aiocb *const list[], int count, const struct timespec *time),
          (list, count, time))
#ifdef __GLIBC__
WRAP_WAIT(int, aio_suspend64,
          (const struct aiocb64 *const list[], int count, const struct timespec *time),
          (list, count, time))
#endif

/* These fail on a socket with a timeout, or return after part of their work. */
WRAP_TRANSFER(ssize_t, readv, (int fd, const struct iovec *parts, int count), (fd, parts, count))
WRAP_TRANSFER(ssize_t, write, (int fd, const void *buffer, size_t size), (fd, buffer, size))
WRAP_TRANSFER(ssize_t, writev, (int fd, const struct iovec *parts, int count), (fd, parts, count))
#ifdef __GLIBC__
WRAP_WAIT(ssize_t, preadv2, (int fd, const struct iovec *parts, int count, off_t offset, int flags),
          (fd, parts, count, offset, flags))
WRAP_WAIT(ssize_t, pwritev2, (int fd, const struct iovec *parts, int count, off_t offset, int flags),
          (fd, parts, count, offset, flags))
WRAP_WAIT(ssize_t, preadv64v2,
          (int fd, const struct iovec *parts, int count, off_t offset, int flags),
          (fd, parts, count, offset, flags))
WRAP_WAIT(ssize_t, pwritev64v2,
          (int fd, const struct iovec *parts, int count, off_t offset, int flags),
          (fd, parts, count, offset, flags))
#endif
WRAP_TRANSFER(int, accept, (int fd, ADDRESS peer, socklen_t *size), (fd, peer, size))
WRAP_TRANSFER(int, accept4, (int fd, ADDRESS peer, socklen_t *size, int flags),
              (fd, peer, size, flags))
WRAP_WAIT(int, connect, (int fd, CONST_ADDRESS peer, socklen_t size), (fd, peer, size))
WRAP_MESSAGE(ssize_t, recv, (int fd, void *buffer, size_t size, int flags),
             (fd, buffer, size, flags))
WRAP_MESSAGE(ssize_t, __recv_chk, (int fd, void *buffer, size_t size, size_t capacity, int flags),
             (fd, buffer, size, capacity, flags))
WRAP_MESSAGE(ssize_t, recvfrom,
             (int fd, void *buffer, size_t size, int flags, ADDRESS from, socklen_t *from_size),
             (fd, buffer, size, flags, from, from_size))
WRAP_MESSAGE(ssize_t, __recvfrom_chk,
             (int fd, void *buffer, size_t size, size_t capacity, int flags, ADDRESS from,
              socklen_t *from_size),
             (fd, buffer, size, capacity, flags, from, from_size))
WRAP_MESSAGE(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags))
WRAP_MESSAGE(int, recvmmsg,
             (int fd, struct mmsghdr *messages, unsigned count, MESSAGES_FLAGS flags,
              struct timespec *time),
             (fd, messages, count, flags, time))
WRAP_MESSAGE(ssize_t, send, (int fd, const void *buffer, size_t size, int flags),
             (fd, buffer, size, flags))
WRAP_MESSAGE(ssize_t, sendto,
             (int fd, const void *buffer, size_t size, int flags, CONST_ADDRESS to, socklen_t to_size),
             (fd, buffer, size, flags, to, to_size))
WRAP_MESSAGE(ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags),
             (fd, message, flags))
WRAP_MESSAGE(int, sendmmsg, (int fd, struct mmsghdr *messages, unsigned count, MESSAGES_FLAGS flags),
             (fd, messages, count, flags))
WRAP_WAIT(ssize_t, sendfile, (int to, int from, off_t *offset, size_t size), (to, from, offset, size))
#ifdef __GLIBC__
WRAP_WAIT(ssize_t, sendfile64, (int to, int from, off_t *offset, size_t size),
          (to, from, offset, size))
#endif
WRAP_WAIT(ssize_t, splice,
          (int from, off_t *from_offset, int to, off_t *to_offset, size_t size, unsigned flags),
          (from, from_offset, to, to_offset, size, flags))
WRAP_WAIT(ssize_t, getrandom, (void *buffer, size_t size, unsigned flags), (buffer, size, flags))

/* These would carry on by themselves, but threads idle in them, and should not be woken. */
WRAP_WAIT(int, pthread_barrier_wait, (pthread_barrier_t *barrier), (barrier))
WRAP_WAIT(int, pthread_join, (pthread_t thread, void **value), (thread, value))
WRAP_WAIT(int, thrd_join, (thrd_t thread, int *result_code), (thread, result_code))

/* clang-format on */
