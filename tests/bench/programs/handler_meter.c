/* Preloaded before gperftools, this times its SIGPROF handler as the agent times its own. At exit
 * it writes the number of calls and their time in ns to the file that HANDLER_METER names. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <stdatomic.h>

static void (*metered)(int, siginfo_t *, void *);
static atomic_long calls;
static atomic_long total_ns;

/* A longer call was preempted, or is the first, which start-up accounts for. */
enum { LONGEST_CALL_NS = 1000000 };

static void on_signal(int number, siginfo_t *info, void *context) {
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    metered(number, info, context);
    clock_gettime(CLOCK_MONOTONIC, &end);
    long passed_ns = (end.tv_sec - start.tv_sec) * 1000000000L + end.tv_nsec - start.tv_nsec;
    total_ns += passed_ns < LONGEST_CALL_NS ? passed_ns : 0;
    calls++;
}

int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    __typeof__(sigaction) *next = dlsym(RTLD_NEXT, "sigaction");
    if (number != SIGPROF || action == NULL || !(action->sa_flags & SA_SIGINFO))
        return next(number, action, old);
    struct sigaction wrapped = *action;
    metered = action->sa_sigaction;
    wrapped.sa_sigaction = on_signal;
    return next(number, &wrapped, old);
}

static char path[4096];

/* Read early, as redis-server overwrites its environment. */
__attribute__((constructor)) static void read_path(void) {
    const char *value = getenv("HANDLER_METER");
    MUST(value != NULL);
    snprintf(path, sizeof path, "%s", value);
}

__attribute__((destructor)) static void write_totals(void) {
    FILE *out = fopen(path, "w");
    MUST(out != NULL);
    fprintf(out, "%ld %ld\n", (long)calls, (long)total_ns);
    fclose(out);
}
