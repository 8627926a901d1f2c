#include "agent/shared/events.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const struct event event_cpu = {
    .name = "cpu",
    .kind = EVENT_CPU,
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_TASK_CLOCK,
    .precision = EVENT_BEST_PRECISION,
};

static const struct generic_event {
    char name[24];
    char alias[24];
    enum event_kind kind;
    uint32_t config;
} generic_events[] = {
    {"cpu", "task-clock", EVENT_CPU, PERF_COUNT_SW_TASK_CLOCK},
    {"cpu", "cpu-clock", EVENT_CPU, PERF_COUNT_SW_TASK_CLOCK},
    {"wall", "wall-clock", EVENT_WALL, 0},
    {"alloc", "", EVENT_ALLOC, 0},
    {"lock", "locks", EVENT_LOCK, 0},
    {"page-faults", "faults", EVENT_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", "", EVENT_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", "", EVENT_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", "cs", EVENT_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", EVENT_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", "", EVENT_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", "", EVENT_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cycles", "cpu-cycles", EVENT_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", "", EVENT_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", "", EVENT_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "", EVENT_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", EVENT_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "", EVENT_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", "", EVENT_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", EVENT_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", EVENT_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", "", EVENT_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
};

/* In the order of perf_hw_cache_id; and of perf_hw_cache_op_id, each with its misses. */
static const char caches[][12] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                  "iTLB",      "branch",    "node"};
static const char cache_counts[][16] = {"loads",        "load-misses", "stores",
                                        "store-misses", "prefetches",  "prefetch-misses"};

static bool parse_generic(const char *name, struct event *event) {
    for (size_t i = 0; i < sizeof generic_events / sizeof generic_events[0]; i++) {
        const struct generic_event *generic = &generic_events[i];
        if (strcasecmp(name, generic->name) != 0 && strcasecmp(name, generic->alias) != 0)
            continue;
        memcpy(event->name, generic->name, sizeof generic->name);
        event->kind = generic->kind;
        event->type = generic->kind == EVENT_HARDWARE ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
        event->config = generic->config;
        event->only_in_kernel =
            generic->kind == EVENT_SOFTWARE && (generic->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                generic->config == PERF_COUNT_SW_CPU_MIGRATIONS);
        return true;
    }
    return false;
}

static bool parse_cache(const char *name, struct event *event) {
    for (size_t cache = 0; cache < sizeof caches / sizeof caches[0]; cache++) {
        for (size_t count = 0; count < sizeof cache_counts / sizeof cache_counts[0]; count++) {
            snprintf(event->name, sizeof event->name, "%.12s-%.16s", caches[cache],
                     cache_counts[count]);
            if (strcasecmp(name, event->name) != 0)
                continue;
            event->kind = EVENT_HARDWARE;
            event->type = PERF_TYPE_HW_CACHE;
            event->config = cache | (count / 2) << 8 | (count % 2) << 16;
            return true;
        }
    }
    return false;
}

static bool parse_raw(const char *name, struct event *event) {
    if (tolower((unsigned char)name[0]) != 'r')
        return false;
    const char *digits = strncasecmp(name + 1, "0x", 2) == 0 ? name + 3 : name + 1;
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (length == 0 || length > 16 || digits[length] != '\0')
        return false;
    event->kind = EVENT_HARDWARE;
    event->type = PERF_TYPE_RAW;
    event->config = strtoull(digits, NULL, 16);
    snprintf(event->name, sizeof event->name, "r%llx", (unsigned long long)event->config);
    return true;
}

/* `u`, user mode only, is how events are counted anyway. */
static bool parse_modifiers(const char *modifiers, struct event *event) {
    int precision = 0;
    for (; *modifiers != '\0'; modifiers++) {
        if (*modifiers == 'p')
            precision++;
        else if (*modifiers != 'u' && *modifiers != 'P')
            return false;
    }
    if (precision > 0)
        event->precision = precision;
    return precision == 0 || (precision <= EVENT_MAX_PRECISION && event->kind == EVENT_HARDWARE);
}

bool event_parse(const char *text, struct event *event) {
    struct event parsed = {.precision = EVENT_BEST_PRECISION};
    char name[sizeof parsed.name] = "";
    size_t length = strcspn(text, ":");
    if (length == 0 || length >= sizeof name)
        return false;
    for (size_t i = 0; i < length; i++)
        name[i] = (char)(text[i] == '_' ? '-' : text[i]);
    if (!parse_generic(name, &parsed) && !parse_cache(name, &parsed) && !parse_raw(name, &parsed))
        return false;
    if (text[length] == ':' && !parse_modifiers(text + length + 1, &parsed))
        return false;
    *event = parsed;
    return true;
}
