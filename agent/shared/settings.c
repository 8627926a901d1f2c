#include "agent/shared/settings.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "agent/shared/quantity.h"

enum {
    NS_PER_SECOND = 1000000000,
    MAX_ALLOC_INTERVAL = 1 << 30,
    MIN_ROTATE_BYTES = 4096,
    MIN_HARDWARE_PERIOD = 100,
    MIN_STEADY_PERIOD = 10000,
    MAX_SHOWN_VALUE = 40,
};

static const char *const clock_names[] = {"auto", "perf", "timer", "hrtimer", NULL};
static const char *const unwind_names[] = {"auto", "fp", "dwarf", "lbr", NULL};
static const char *const log_level_names[] = {"warn", "quiet", "debug", NULL};
static const char *const common_events[] = {"cpu", "wall",        "alloc",  "lock",
                                            "all", "page-faults", "cycles", NULL};

/* Returns the index of the word that matches, or -1. The list ends with NULL. */
static int find_word(const char *text, const char *const *words) {
    for (int i = 0; words[i] != NULL; i++)
        if (strcasecmp(text, words[i]) == 0)
            return i;
    return -1;
}

static bool parse_switch(const char *text, bool *value) {
    int index = find_word(
        text, (const char *[]){"0", "1", "no", "yes", "false", "true", "off", "on", NULL});
    if (index >= 0)
        *value = index % 2 == 1;
    return index >= 0;
}

static bool parse_at_least(const char *text, enum quantity_kind kind, uint64_t least,
                           uint64_t *value) {
    uint64_t amount;
    if (!quantity_parse(text, kind, &amount) || amount < least)
        return false;
    *value = amount;
    return true;
}

static bool parse_output(const char *text, struct settings *settings) {
    if (strcmp(text, "-") == 0)
        return false;
    snprintf(settings->output, sizeof settings->output, "%s", text);
    return true;
}

static bool parse_hz(const char *text, struct settings *settings) {
    uint64_t hz;
    if (!parse_at_least(text, QUANTITY_HERTZ, 1, &hz) || hz > SETTINGS_MAX_HZ)
        return false;
    settings->hz = (uint32_t)hz;
    return true;
}

/* An event that is named again keeps its place, and takes the later modifiers. */
static bool add_event(const char *text, size_t length, struct event *events, size_t *count) {
    char name[2 * sizeof events->name];
    struct event event;
    if ((size_t)snprintf(name, sizeof name, "%.*s", (int)length, text) >= sizeof name ||
        !event_parse(name, &event))
        return false;
    size_t index = 0;
    while (index < *count && strcmp(events[index].name, event.name) != 0)
        index++;
    if (index == SETTINGS_MAX_EVENTS)
        return false;
    events[index] = event;
    *count += index == *count;
    return true;
}

static bool add_events(const char *text, size_t length, struct event *events, size_t *count) {
    static const char all[][8] = {"cpu", "wall", "alloc", "lock"};
    if (length != strlen("all") || strncasecmp(text, "all", length) != 0)
        return add_event(text, length, events, count);
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++)
        if (!add_event(all[i], strlen(all[i]), events, count))
            return false;
    return true;
}

static bool parse_events(const char *text, struct settings *settings) {
    const char *separators = ", \t";
    struct event events[SETTINGS_MAX_EVENTS];
    size_t count = 0;
    while (*(text += strspn(text, separators)) != '\0') {
        size_t length = strcspn(text, separators);
        if (!add_events(text, length, events, &count))
            return false;
        text += length;
    }
    if (count == 0)
        return false;
    memcpy(settings->events, events, count * sizeof *events);
    settings->event_count = count;
    return true;
}

static bool parse_period(const char *text, struct settings *settings) {
    return parse_at_least(text, QUANTITY_COUNT, 1, &settings->period);
}

static bool parse_alloc_interval(const char *text, struct settings *settings) {
    uint64_t bytes;
    if (!parse_at_least(text, QUANTITY_BYTES, 0, &bytes) || bytes > MAX_ALLOC_INTERVAL)
        return false;
    settings->has_alloc_interval = true;
    settings->alloc_interval = bytes;
    return true;
}

static bool parse_clock(const char *text, struct settings *settings) {
    int index = find_word(text, clock_names);
    if (index >= 0)
        settings->clock = (enum format_clock)index;
    return index >= 0;
}

static bool parse_unwind(const char *text, struct settings *settings) {
    int index = find_word(text, unwind_names);
    if (index >= 0)
        settings->unwind = (enum format_unwind)index;
    return index >= 0;
}

static bool parse_log(const char *text, struct settings *settings) {
    int index = find_word(text, log_level_names);
    if (index >= 0)
        settings->log_level = (enum log_level)index;
    return index >= 0;
}

static bool parse_kernel(const char *text, struct settings *settings) {
    return parse_switch(text, &settings->kernel_frames);
}

static bool parse_paused(const char *text, struct settings *settings) {
    return parse_switch(text, &settings->paused);
}

static bool parse_no_follow(const char *text, struct settings *settings) {
    return parse_switch(text, &settings->leaves_own_environments);
}

static bool parse_no_arguments(const char *text, struct settings *settings) {
    settings->omits_arguments = true; /* a mistyped value must not give secrets away */
    return parse_switch(text, &settings->omits_arguments);
}

static bool add_label_text(const char *start, const char *end, char *labels, size_t *size) {
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    size_t length = (size_t)(end - start);
    if (length == 0 || length >= SETTINGS_LABELS_SIZE - *size)
        return false;
    memcpy(labels + *size, start, length);
    labels[*size + length] = '\0';
    *size += length + 1;
    return true;
}

/* Empty items are allowed, so that a script can append to a variable that may be unset. */
static bool parse_labels(const char *text, struct settings *settings) {
    char labels[SETTINGS_LABELS_SIZE];
    size_t size = 0;
    for (size_t count = 0; *(text += strspn(text, ", \t")) != '\0'; count++) {
        const char *sign = text + strcspn(text, "=,");
        const char *end = text + strcspn(text, ",");
        if (count == SETTINGS_MAX_LABELS || *sign != '=' ||
            !add_label_text(text, sign, labels, &size) ||
            !add_label_text(sign + 1, end, labels, &size))
            return false;
        text = end;
    }
    memcpy(settings->labels, labels, size);
    settings->labels_size = size;
    return true;
}

static bool parse_delay(const char *text, struct settings *settings) {
    return parse_at_least(text, QUANTITY_NANOSECONDS, 0, &settings->delay_ns);
}

static bool parse_duration(const char *text, struct settings *settings) {
    return parse_at_least(text, QUANTITY_NANOSECONDS, 1, &settings->duration_ns);
}

static bool parse_rotate_time(const char *text, struct settings *settings) {
    return parse_at_least(text, QUANTITY_NANOSECONDS, NS_PER_SECOND, &settings->rotate_ns);
}

static bool parse_rotate_size(const char *text, struct settings *settings) {
    return parse_at_least(text, QUANTITY_BYTES, MIN_ROTATE_BYTES, &settings->rotate_bytes);
}

static bool parse_keep(const char *text, struct settings *settings) {
    return parse_at_least(text, QUANTITY_BYTES, MIN_ROTATE_BYTES, &settings->keep_bytes);
}

static bool parse_mode(const char *text, struct settings *settings) {
    char *end;
    unsigned long mode = strtoul(text, &end, 8);
    if (*end != '\0' || (mode & ~0066UL) != 0600)
        return false;
    settings->file_mode = (uint32_t)mode;
    return true;
}

const struct setting settings_table[] = {
    {"XAGENT_OUTPUT", "output", 'o', "FILE", "the recording (default " SETTINGS_DEFAULT_OUTPUT ")",
     "the path of a file", parse_output},
    {"XAGENT_HZ", "frequency", 'F', "HZ", "samples a second, 1 to 10000 (default 999)",
     "a whole rate from 1 to 10000, such as 999 or 4k", parse_hz},
    {"XAGENT_EVENT", "event", 'e', "EVENTS",
     "cpu (default), wall, alloc, lock, all, ...; or a list",
     "cpu, wall, alloc, lock, all (which is those four), one of perf's generic events "
     "(page-faults, cycles, cache-misses, ...), a raw code such as r01c2, or up to 8 of those with "
     "commas between them; hardware events may end in :p, :pp or :ppp. The profiles wait, live, "
     "peak and lock-holder come with wall, alloc and lock",
     parse_events},
    {"XAGENT_PERIOD", "period", 'c', "COUNT", "sample every COUNT events instead of at a rate",
     "a whole number of events, such as 100000 or 1M", parse_period},
    {"XAGENT_ALLOC_INTERVAL", "alloc-interval", 0, "SIZE",
     "mean bytes between heap samples; 0 records every call",
     "a size from 0 to 1G, such as 0, 4K or 2M", parse_alloc_interval},
    {"XAGENT_CLOCK", "clock", 0, "CLOCK", "auto (default), perf, timer or hrtimer",
     "auto, perf, timer or hrtimer", parse_clock},
    {"XAGENT_UNWIND", "unwind", 0, "HOW", "auto (default), fp, dwarf or lbr",
     "auto, fp, dwarf or lbr", parse_unwind},
    {"XAGENT_KERNEL", "kernel", 0, NULL, "add the kernel's own frames (needs privilege)", "1 or 0",
     parse_kernel},
    {"XAGENT_NO_FOLLOW", "no-follow", 0, NULL, "leave out children with their own environment",
     "1 or 0", parse_no_follow},
    {"XAGENT_NO_ARGUMENTS", "no-arguments", 0, NULL, "leave out command lines and process titles",
     "1 or 0", parse_no_arguments},
    {"XAGENT_LABEL", "label", 0, "KEY=VALUE", "a label for all samples; or a list",
     "KEY=VALUE, or up to 8 of those with commas between them, in less than 512 bytes",
     parse_labels},
    {"XAGENT_PAUSED", "paused", 0, NULL, "wait for `xagent start` or xagent_start()", "1 or 0",
     parse_paused},
    {"XAGENT_DELAY", "delay", 0, "TIME", "start sampling after TIME, such as 30s",
     "a time, such as 500ms, 30s or 5m", parse_delay},
    {"XAGENT_DURATION", "duration", 0, "TIME", "stop sampling after TIME",
     "a time above 0, such as 500ms, 30s or 5m", parse_duration},
    {"XAGENT_ROTATE_TIME", "rotate-time", 0, "TIME", "start a new piece every TIME",
     "a time of at least a second, such as 60s or 1h", parse_rotate_time},
    {"XAGENT_ROTATE_SIZE", "rotate-size", 0, "SIZE", "start a new piece at SIZE, such as 10M",
     "a size of at least 4K, such as 10M", parse_rotate_size},
    {"XAGENT_KEEP", "keep", 0, "SIZE", "delete the oldest pieces beyond SIZE in all",
     "a size of at least 4K, such as 500M", parse_keep},
    {"XAGENT_MODE", "mode", 0, "OCTAL", "the recording's permissions (default 0600)",
     "an octal mode that lets its owner read and write, such as 0640 or 0644", parse_mode},
    {"XAGENT_LOG", "log", 0, "LEVEL", "warn (default), quiet or debug", "warn, quiet or debug",
     parse_log},
};
const size_t settings_table_size = sizeof settings_table / sizeof settings_table[0];

bool settings_is_list(const struct setting *setting) {
    return setting->parse == parse_events || setting->parse == parse_labels;
}

bool settings_is_private(const struct setting *setting) {
    return setting->parse == parse_no_arguments;
}

void settings_init(struct settings *settings) {
    *settings = (struct settings){
        .events = {event_cpu}, .event_count = 1, .hz = SETTINGS_DEFAULT_HZ, .file_mode = 0600};
}

const char *const *settings_choices(const struct setting *setting) {
    return setting->parse == parse_events   ? common_events
           : setting->parse == parse_clock  ? clock_names
           : setting->parse == parse_unwind ? unwind_names
           : setting->parse == parse_log    ? log_level_names
                                            : NULL;
}

/* Env files, as Docker and Kubernetes read them, leave spaces, quotes and a CR on a value. */
static size_t trim(const char **value) {
    while (isspace((unsigned char)**value))
        ++*value;
    const char *text = *value;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    if (length >= 2 && (text[0] == '"' || text[0] == '\'') && text[length - 1] == text[0]) {
        ++*value;
        return length - 2;
    }
    return length;
}

bool settings_apply(struct settings *settings, const struct setting *setting, const char *name,
                    const char *value, char message[SETTINGS_MESSAGE_SIZE]) {
    char text[PATH_MAX];
    size_t length = trim(&value);
    snprintf(text, sizeof text, "%.*s", (int)length, value);
    if (length == 0 || (length < sizeof text && setting->parse(text, settings)))
        return true;
    for (char *character = text; *character != '\0'; character++)
        if (*character < ' ' || *character > '~')
            *character = '?';
    snprintf(message, SETTINGS_MESSAGE_SIZE, "%s is \"%.*s%s\", but it must be %s.", name,
             MAX_SHOWN_VALUE, text, length > MAX_SHOWN_VALUE ? "..." : "", setting->expected);
    return false;
}

bool settings_have_event(const struct settings *settings, enum event_kind kind) {
    for (size_t i = 0; i < settings->event_count; i++)
        if (settings->events[i].kind == kind)
            return true;
    return false;
}

static bool have_counters(const struct settings *settings) {
    return settings_have_event(settings, EVENT_SOFTWARE) ||
           settings_have_event(settings, EVENT_HARDWARE);
}

static bool cpu_uses_timers(const struct settings *settings) {
    return settings->clock == FORMAT_CLOCK_TIMER || settings->clock == FORMAT_CLOCK_HRTIMER;
}

static uint64_t period_for(const struct settings *settings, const struct event *event) {
    if (event->kind == EVENT_LOCK)
        return 0;
    if (event->kind == EVENT_ALLOC)
        return settings->has_alloc_interval ? settings->alloc_interval
                                            : SETTINGS_DEFAULT_ALLOC_INTERVAL;
    return event_is_time(event) && have_counters(settings) ? 0 : settings->period;
}

struct event_settings settings_for_event(const struct settings *settings,
                                         const struct event *event) {
    bool uses_perf =
        event_is_counter(event) || (event->kind == EVENT_CPU && !cpu_uses_timers(settings));
    bool lacks_branches = settings->unwind == FORMAT_UNWIND_LBR && event->kind != EVENT_HARDWARE;
    return (struct event_settings){
        .event = *event,
        .hz = settings->hz,
        .period = period_for(settings, event),
        .adapts = event->kind == EVENT_ALLOC && !settings->has_alloc_interval,
        .clock = event->kind == EVENT_CPU ? settings->clock : FORMAT_CLOCK_NONE,
        .unwind = lacks_branches ? FORMAT_UNWIND_AUTO : settings->unwind,
        .kernel_frames = settings->kernel_frames && uses_perf,
    };
}

/* Any code causes these all the time, and the counter keeps running in the agent's handler. */
static bool is_steady(const struct event *event) {
    return event->kind == EVENT_HARDWARE && event->type == PERF_TYPE_HARDWARE &&
           (event->config == PERF_COUNT_HW_CPU_CYCLES ||
            event->config == PERF_COUNT_HW_REF_CPU_CYCLES ||
            event->config == PERF_COUNT_HW_INSTRUCTIONS);
}

static const char *period_conflict(const struct event *event, uint64_t period) {
    if (period == 0)
        return NULL;
    if (event_is_time(event) &&
        (period < NS_PER_SECOND / SETTINGS_MAX_HZ || period > NS_PER_SECOND))
        return "For cpu and wall, --period (XAGENT_PERIOD) is in nanoseconds, from 100k to 1G.";
    if (event->kind == EVENT_HARDWARE && period < MIN_HARDWARE_PERIOD)
        return "A --period (XAGENT_PERIOD) below 100 hardware events would stall the program.";
    if (is_steady(event) && period < MIN_STEADY_PERIOD)
        return "With a --period (XAGENT_PERIOD) below 10k cycles or instructions, taking a sample "
               "would trigger the next.";
    if (event->only_in_kernel && period < 2)
        return "With a --period (XAGENT_PERIOD) of 1, this event would wake every thread that goes "
               "to sleep.";
    return NULL;
}

static const char *drop_period_conflict(struct settings *settings) {
    for (size_t i = 0; i < settings->event_count; i++) {
        const struct event *event = &settings->events[i];
        const char *conflict = period_conflict(event, settings_for_event(settings, event).period);
        if (conflict != NULL) {
            settings->period = 0;
            return conflict;
        }
    }
    return NULL;
}

/* A clock must suit at least one of the events. */
static const char *clock_conflict(const struct settings *settings) {
    bool has_wall = settings_have_event(settings, EVENT_WALL);
    if (settings->clock == FORMAT_CLOCK_NONE || settings_have_event(settings, EVENT_CPU) ||
        (settings->clock == FORMAT_CLOCK_HRTIMER && has_wall) ||
        (settings->clock == FORMAT_CLOCK_PERF && have_counters(settings)))
        return NULL;
    return has_wall ? "Wall time needs the hrtimer clock: leave --clock (XAGENT_CLOCK) out."
                    : "Timers count only cpu and wall: leave --clock (XAGENT_CLOCK) out for other "
                      "events.";
}

const char *settings_drop_conflict(struct settings *settings) {
    const char *conflict = clock_conflict(settings);
    if (conflict != NULL) {
        settings->clock = FORMAT_CLOCK_NONE;
        return conflict;
    }
    if (settings->kernel_frames && !have_counters(settings) &&
        (cpu_uses_timers(settings) || !settings_have_event(settings, EVENT_CPU))) {
        settings->kernel_frames = false;
        return "--kernel (XAGENT_KERNEL) needs the perf clock; timers and wall time lack it.";
    }
    if (settings->unwind == FORMAT_UNWIND_LBR && !settings_have_event(settings, EVENT_HARDWARE)) {
        settings->unwind = FORMAT_UNWIND_AUTO;
        return "--unwind lbr (XAGENT_UNWIND) needs a hardware event, such as -e cycles.";
    }
    if (settings->has_alloc_interval && !settings_have_event(settings, EVENT_ALLOC)) {
        settings->has_alloc_interval = false;
        return "--alloc-interval (XAGENT_ALLOC_INTERVAL) needs the alloc event, as in -e "
               "cpu,alloc.";
    }
    if (settings->period > 0 && !have_counters(settings) &&
        !settings_have_event(settings, EVENT_CPU) && !settings_have_event(settings, EVENT_WALL)) {
        settings->period = 0;
        return "--period (XAGENT_PERIOD) is for time and counters; the heap has --alloc-interval.";
    }
    if (settings->keep_bytes > 0 && !settings_rotate(settings)) {
        settings->keep_bytes = 0;
        return "--keep (XAGENT_KEEP) needs --rotate-time or --rotate-size.";
    }
    if (settings->paused && settings->delay_ns > 0) {
        settings->delay_ns = 0;
        return "--delay (XAGENT_DELAY) and --paused (XAGENT_PAUSED) exclude each other.";
    }
    return drop_period_conflict(settings);
}

uint64_t settings_period_ns(const struct event_settings *settings) {
    if (settings->period > 0 && event_is_time(&settings->event))
        return settings->period;
    return NS_PER_SECOND / settings->hz;
}
