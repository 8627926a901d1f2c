/* Calls the functions whose versions in glibc behave differently, and the twins that
 * _FILE_OFFSET_BITS selects. Each must behave as the one that was asked for. */
#define _FILE_OFFSET_BITS 64
#include "host.h"

#include <aio.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/uio.h>

#ifdef __GLIBC__
__typeof__(pthread_kill) first_pthread_kill;
#ifdef __x86_64__
__typeof__(posix_spawn) first_posix_spawn, first_posix_spawnp;
__asm__(".symver first_pthread_kill, pthread_kill@GLIBC_2.2.5\n"
        ".symver first_posix_spawn, posix_spawn@GLIBC_2.2.5\n"
        ".symver first_posix_spawnp, posix_spawnp@GLIBC_2.2.5");
#else
__asm__(".symver first_pthread_kill, pthread_kill@GLIBC_2.17");
#endif

static void *end_at_once(void *unused) {
    return unused;
}

static void await_ended_thread(void) {
    pthread_t thread = start_thread(end_at_once, NULL);
    for (int i = 0; first_pthread_kill(thread, 0) != ESRCH; i++) {
        CHECK(i < 5000, "the first pthread_kill never gave ESRCH");
        usleep(1 * MS);
    }
    MUST(pthread_kill(thread, 0) == (__GLIBC_MINOR__ >= 34 ? 0 : ESRCH));
    join_thread(thread);
}

static void spawn_text_file(void) {
    char path[] = "./text-XXXXXX";
    int fd = mkstemp(path);
    MUST(fd >= 0 && write(fd, "exit 7\n", 7) == 7 && fchmod(fd, 0700) == 0 && close(fd) == 0);
    char *words[] = {path, NULL};
    pid_t child;
    MUST(posix_spawn(&child, path, NULL, NULL, words, environ) == ENOEXEC);
    MUST(posix_spawnp(&child, path, NULL, NULL, words, environ) == ENOEXEC);
#ifdef __x86_64__
    MUST(first_posix_spawn(&child, path, NULL, NULL, words, environ) == 0);
    expect_exit(child, 7);
    MUST(first_posix_spawnp(&child, path, NULL, NULL, words, environ) == 0);
    expect_exit(child, 7);
#endif
    MUST(unlink(path) == 0);
}

static void time_out_in_twins(void) {
    static char bytes[1 << 16];
    int ends[2];
    struct timeval limit = {0, 40 * MS};
    struct iovec part = {bytes, sizeof bytes};
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    MUST(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
    MUST(setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0);
    MUST(preadv2(ends[0], &part, 1, -1, 0) == -1 && errno == EAGAIN);
    while (send(ends[0], bytes, sizeof bytes, MSG_DONTWAIT) > 0)
        continue;
    MUST(pwritev2(ends[0], &part, 1, -1, 0) == -1 && errno == EAGAIN);

    static struct aiocb request = {.aio_buf = bytes, .aio_nbytes = 1};
    MUST(pipe(ends) == 0);
    request.aio_fildes = ends[0];
    MUST(aio_read(&request) == 0);
    const struct aiocb *list[] = {&request};
    MUST(aio_suspend(list, 1, &(struct timespec){0, 40000 * MS}) == -1 && errno == EAGAIN);
}
#endif

int main(void) {
#ifdef __GLIBC__
    await_ended_thread();
    spawn_text_file();
    time_out_in_twins();
#endif
    spin_marker(200 * MS);
    return pass();
}
