// The least that sampling by signal can cost: a preloaded library that arms the main thread's
// task clock at FLOOR_HZ and returns from every signal at once.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void on_sample(int signo, siginfo_t *info, void *context) {
    (void)signo, (void)info, (void)context;
}

__attribute__((constructor)) static void arm(void) {
    const char *hz = getenv("FLOOR_HZ");
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = 1000000000 / (hz ? atoi(hz) : 1000),
        .exclude_kernel = 1,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0) {
        perror("floor: perf_event_open");
        exit(2);
    }
    struct sigaction action = {.sa_sigaction = on_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct f_owner_ex owner = {F_OWNER_TID, gettid()};
    sigaction(SIGURG, &action, NULL);
    fcntl(fd, F_SETOWN_EX, &owner);
    fcntl(fd, F_SETSIG, SIGURG);
    fcntl(fd, F_SETFL, O_ASYNC);
}
