/* Runs a command and writes to FILE its wall time and CPU time in ns and its peak resident memory
 * in KB; then the CPU time meanwhile and the peak of this program's parent, which may be a
 * profiler. A child of Python would inherit Python's peak.
 * Usage: measure FILE [NAME=VALUE]... COMMAND... */
#include "tests/hosts/host.h"

#include <spawn.h>
#include <sys/resource.h>

static int64_t now_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static int64_t ns_of(struct timeval time) {
    return time.tv_sec * 1000000000L + time.tv_usec * 1000L;
}

static long parent_peak_kb(void) {
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", getppid());
    FILE *status = fopen(line, "r");
    MUST(status != NULL);
    long peak = 0;
    while (fgets(line, sizeof line, status) != NULL)
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            peak = atol(line + strlen("VmHWM:"));
    fclose(status);
    return peak;
}

int main(int argc, char **argv) {
    int first = 2;
    while (first < argc && strchr(argv[first], '=') != NULL)
        putenv(argv[first++]);
    MUST(first < argc);

    pid_t child;
    int status;
    struct rusage usage;
    clockid_t parent_clock;
    MUST(clock_getcpuclockid(getppid(), &parent_clock) == 0);
    int64_t parent_start_ns = now_ns(parent_clock);
    int64_t start_ns = now_ns(CLOCK_MONOTONIC);
    int error = posix_spawnp(&child, argv[first], NULL, NULL, argv + first, environ);
    if (error != 0)
        fail("%s: %s", argv[first], strerror(error));
    MUST(wait4(child, &status, 0, &usage) == child);
    int64_t wall_ns = now_ns(CLOCK_MONOTONIC) - start_ns;
    int64_t parent_ns = now_ns(parent_clock) - parent_start_ns;

    FILE *out = fopen(argv[1], "w");
    MUST(out != NULL);
    fprintf(out, "%ld %ld %ld %ld %ld\n", wall_ns, ns_of(usage.ru_utime) + ns_of(usage.ru_stime),
            usage.ru_maxrss, parent_ns, parent_peak_kb());
    MUST(fclose(out) == 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
