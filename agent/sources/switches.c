#include "agent/sources/switches.h"

#include <sys/resource.h>

#include "agent/base/private_descriptors.h"

struct switches switches_since(struct switches *last) {
    struct rusage usage = {0};
    if (SYS(SYS_getrusage, RUSAGE_THREAD, &usage) != 0)
        return (struct switches){.voluntary = 1};
    struct switches before = *last;
    *last = (struct switches){usage.ru_nvcsw - private_descriptors_switches,
                              usage.ru_nivcsw + private_descriptors_switches};
    return (struct switches){MAX(0, last->voluntary - before.voluntary),
                             MAX(0, last->involuntary - before.involuntary)};
}

long call_watch_look(struct call_watch *watch, int64_t now_ns, int64_t cpu_ns) {
    int64_t lag_ns = now_ns - cpu_ns;
    if (lag_ns - watch->lag_ns < SWITCHES_SHORTEST_NS) {
        watch->lag_ns = MIN(watch->lag_ns, lag_ns);
        return 0;
    }
    watch->lag_ns = lag_ns;
    return switches_since(&watch->last).voluntary;
}
