/* The agent's settings: one table serves the XAGENT_* variables and the flags of `xagent record`.
 * No side effects. Not signal-safe. */
#ifndef XAGENT_AGENT_SHARED_SETTINGS_H
#define XAGENT_AGENT_SHARED_SETTINGS_H

#include <limits.h>
#include <stddef.h>

#include "agent/shared/events.h"
#include "writer/format.h"

#define SETTINGS_DEFAULT_OUTPUT "xagent-%e-%p.xag"

enum {
    SETTINGS_DEFAULT_HZ = 999,
    SETTINGS_MAX_HZ = 10000,
    SETTINGS_MAX_EVENTS = 8,
    SETTINGS_DEFAULT_ALLOC_INTERVAL = 64 << 10,
    SETTINGS_MESSAGE_SIZE = 512,
    SETTINGS_MAX_LABELS = 8,
    SETTINGS_LABELS_SIZE = 512,
};

enum log_level { LOG_LEVEL_WARN, LOG_LEVEL_QUIET, LOG_LEVEL_DEBUG };

/* Sizes and times are 0 where none was given. */
struct settings {
    struct event events[SETTINGS_MAX_EVENTS]; /* each once */
    size_t event_count;
    uint32_t hz;
    uint64_t period;         /* of the counters; without any, of cpu and wall. It overrides hz */
    enum format_clock clock; /* FORMAT_CLOCK_NONE stands for auto */
    enum format_unwind unwind;
    enum log_level log_level;
    bool kernel_frames;
    bool paused;
    bool leaves_own_environments; /* a child that is given one is not followed */
    bool omits_arguments;
    bool has_alloc_interval;
    uint64_t alloc_interval;
    uint64_t delay_ns;
    uint64_t duration_ns;
    uint64_t rotate_ns;
    uint64_t rotate_bytes;
    uint64_t keep_bytes;
    uint32_t file_mode;
    size_t labels_size;
    char labels[SETTINGS_LABELS_SIZE]; /* key, NUL, value, NUL, and so on */
    char output[PATH_MAX];             /* empty for the default */
};

/* The part of the settings that applies to one event. */
struct event_settings {
    struct event event;
    uint32_t hz;
    uint64_t period; /* in the event's unit; 0 to sample at the rate, or every allocation */
    bool adapts;     /* the period is the least, and grows where samples abound */
    enum format_clock clock;
    enum format_unwind unwind;
    bool kernel_frames;
};

struct setting {
    const char *variable;
    const char *flag; /* without the dashes */
    char short_flag;
    const char *argument; /* its name in the help; NULL for a switch */
    const char *help;
    const char *expected; /* completes "it must be ..." */
    bool (*parse)(const char *text, struct settings *settings);
};

extern const struct setting settings_table[];
extern const size_t settings_table_size;

/* Values for the shell to offer, up to a NULL; or NULL. */
const char *const *settings_choices(const struct setting *setting);

/* Whether it takes several values, with commas between them. A repeated flag then adds to it. */
bool settings_is_list(const struct setting *setting);

/* Whether it keeps secrets out of the recording. A bad value then turns it on. */
bool settings_is_private(const struct setting *setting);

void settings_init(struct settings *settings);

/* Takes a value as people type it; an empty one changes nothing. A bad one changes nothing either,
 * and gives false and a message that calls the setting `name`. */
bool settings_apply(struct settings *settings, const struct setting *setting, const char *name,
                    const char *value, char message[SETTINGS_MESSAGE_SIZE]);

/* Returns NULL if the settings fit together. Otherwise it drops one that does not fit and returns a
 * sentence on the conflict; call it again. */
const char *settings_drop_conflict(struct settings *settings);

bool settings_have_event(const struct settings *settings, enum event_kind kind);
struct event_settings settings_for_event(const struct settings *settings,
                                         const struct event *event);

/* The time between samples, for cpu and wall. */
uint64_t settings_period_ns(const struct event_settings *settings);

/* Whether it asks for every so many of a software event, which the agent never thins out. */
static inline bool settings_counts_exactly(const struct event_settings *settings) {
    return settings->event.kind == EVENT_SOFTWARE && settings->period > 0;
}

static inline bool settings_rotate(const struct settings *settings) {
    return settings->rotate_ns > 0 || settings->rotate_bytes > 0;
}

#endif
