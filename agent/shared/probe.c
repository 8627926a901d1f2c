#include "agent/shared/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Linux gives its tick as the resolution of the coarse clocks. gVisor does not. */
enum { GVISOR_TICK_HZ = 100 };

/* The likeliest to kill is last, so that one child is usually enough. */
static const long risky_calls[] = {SYS_timer_create,     SYS_get_robust_list, SYS_getrusage,
                                   SYS_close_range,      SYS_unshare,         SYS_process_vm_writev,
                                   SYS_process_vm_readv, SYS_perf_event_open};
enum { RISKY_COUNT = sizeof risky_calls / sizeof risky_calls[0] };

/* After unshare(CLONE_NEWPID), the first child is the new namespace's init, and its end would
 * leave the host unable to fork. */
static bool child_would_be_init(void) {
    char link[64];
    return readlink("/proc/self/ns/pid_for_children", link, sizeof link) < 0 && errno == ENOENT &&
           faccessat(AT_FDCWD, "/proc/self/ns/pid", F_OK, 0) == 0;
}

/* Tries the calls from *next on, and leaves *next at the one that killed the child. */
static bool try_calls_in_child(volatile size_t *next) {
    /* With no exit signal there is no SIGCHLD, and the host's wait does not see this child. */
    long child = syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0) {
        syscall(SYS_prctl, PR_SET_DUMPABLE, 0, 0, 0, 0);
        for (; *next < RISKY_COUNT; ++*next)
            syscall(risky_calls[*next], -1L, 0, -1L, -1L, -1L, -1L); /* invalid for each of them */
        syscall(SYS_exit_group, 0);
    }
    while (child > 0 && syscall(SYS_wait4, child, NULL, __WALL, NULL) < 0 && errno == EINTR)
        continue;
    return child > 0;
}

void probe_seccomp(struct seccomp_probe *probe, bool may_fork) {
    *probe = (struct seccomp_probe){.has_filter = prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0};
    if (!probe->has_filter)
        return;
    size_t *next =
        mmap(NULL, sizeof *next, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    bool can_try = may_fork && next != MAP_FAILED && !child_would_be_init();
    while (can_try && *next < RISKY_COUNT) {
        can_try = try_calls_in_child(next);
        if (can_try && *next < RISKY_COUNT)
            probe->fatal_calls[probe->fatal_count++] = risky_calls[(*next)++];
    }
    if (!can_try) {
        /* Timers are let through by every filter that a general program runs under. */
        probe->fatal_count = RISKY_COUNT - 1;
        memcpy(probe->fatal_calls, risky_calls + 1, sizeof risky_calls - sizeof risky_calls[0]);
    }
    if (next != MAP_FAILED)
        munmap(next, sizeof *next);
}

bool probe_call_is_fatal(const struct seccomp_probe *probe, long number) {
    for (size_t i = 0; i < probe->fatal_count; i++)
        if (probe->fatal_calls[i] == number)
            return true;
    return false;
}

bool probe_read_line(const char *path, char *line, size_t size) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, line, size - 1);
    close(fd);
    line[length > 0 ? length : 0] = '\0';
    line[strcspn(line, "\n")] = '\0';
    return length > 0;
}

int probe_paranoid_level(void) {
    char line[16];
    if (!probe_read_line("/proc/sys/kernel/perf_event_paranoid", line, sizeof line))
        return PROBE_UNKNOWN_LEVEL;
    return (int)strtol(line, NULL, 10);
}

unsigned probe_tick_hz(void) {
    struct timespec tick;
    if (clock_getres(CLOCK_MONOTONIC_COARSE, &tick) != 0 || tick.tv_nsec < 500000)
        return GVISOR_TICK_HZ;
    return (unsigned)((1000000000 + tick.tv_nsec / 2) / tick.tv_nsec);
}
