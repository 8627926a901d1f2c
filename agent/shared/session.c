#include "agent/shared/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "agent/shared/string_buffer.h"

enum { SECONDS_PER_DAY = 86400 };

/* The numbers before the pattern, in the order of the struct. */
enum {
    NUMBER_COUNT = offsetof(struct session, pattern) / sizeof(uint64_t),
    FIRST_HANDOVER_NUMBER = offsetof(struct session, handover) / sizeof(uint64_t),
};

static void add_doubling_percents(struct string_buffer *text, const char *literal) {
    for (; *literal != '\0'; literal++)
        string_add_bytes(text, *literal == '%' ? "%%" : literal, *literal == '%' ? 2 : 1);
}

/* A program picks its own name; it must not pick the folder, or a terminal's next move. */
static void add_name(struct string_buffer *text, const char *name) {
    for (; *name != '\0'; name++) {
        bool is_plain = (unsigned char)*name > ' ' && *name != '/' && *name != '%' && *name != 0x7f;
        string_add_bytes(text, is_plain ? name : "_", 1);
    }
}

static bool is_leap_year(uint64_t year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

/* In UTC. gmtime would load the time zone into the host, before it has chosen one. */
static void add_time(struct string_buffer *text, uint64_t seconds) {
    uint64_t day = seconds / SECONDS_PER_DAY;
    uint64_t year = 1970;
    for (; day >= 365U + is_leap_year(year); year++)
        day -= 365U + is_leap_year(year);
    const uint64_t month_days[] = {31, 28U + is_leap_year(year), 31, 30, 31, 30, 31, 31, 30, 31,
                                   30};
    uint64_t month = 0;
    for (; month < 11 && day >= month_days[month]; month++)
        day -= month_days[month];
    string_add_padded(text, year * 10000 + (month + 1) * 100 + day + 1, 8);
    string_add(text, "-");
    seconds %= SECONDS_PER_DAY;
    string_add_padded(text, seconds / 3600 * 10000 + seconds / 60 % 60 * 100 + seconds % 60, 6);
}

static bool holds_pid(const char *pattern) {
    for (; *pattern != '\0'; pattern++)
        if (*pattern == '%' && pattern[1] != '\0' && *++pattern == 'p')
            return true;
    return false;
}

static void add_process_field(struct string_buffer *text, char letter,
                              const struct session_names *names) {
    if (letter == 'e')
        add_name(text, names->program);
    else
        string_add_number(text, (uint64_t)names->pid);
}

/* Expands what is the same for every process. Without `names`, %e and %p stay. */
static void make_pattern(struct string_buffer *text, const char *output, uint64_t start_ns,
                         const struct session_names *names) {
    for (; *output != '\0'; output++) {
        struct utsname host;
        if (*output != '%')
            string_add_bytes(text, output, 1);
        else if (output[1] == '\0' || strchr("epth%", output[1]) == NULL || *++output == '%')
            string_add(text, "%%");
        else if (*output == 't')
            add_time(text, start_ns / 1000000000);
        else if (*output == 'h')
            add_name(text, uname(&host) == 0 ? host.nodename : "unknown");
        else if (names == NULL)
            string_add_bytes(text, output - 1, 2);
        else
            add_process_field(text, *output, names);
    }
}

bool session_init(struct session *session, const struct settings *settings,
                  const struct session_names *names) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *session = (struct session){
        .output_hash = string_hash(settings->output),
        .start_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec,
        .is_paused = settings->paused || settings->delay_ns > 0,
    };
    const char *output = settings->output[0] != '\0' ? settings->output : SETTINGS_DEFAULT_OUTPUT;
    struct string_buffer text = STRING_IN(session->pattern);
    char folder[PATH_MAX];
    if (output[0] != '/' && getcwd(folder, sizeof folder) != NULL) {
        add_doubling_percents(&text, folder);
        string_add(&text, folder[1] != '\0' ? "/" : "");
    }
    make_pattern(&text, output, session->start_ns, holds_pid(settings->output) ? NULL : names);
    return !text.is_cut;
}

bool session_fits(const struct session *session, const struct settings *settings) {
    return settings->output[0] == '\0' || session->output_hash == string_hash(settings->output);
}

bool session_has_file_per_process(const struct session *session) {
    return holds_pid(session->pattern);
}

bool session_path(const struct session *session, const struct session_names *names,
                  char path[PATH_MAX]) {
    struct string_buffer text = string_in(path, PATH_MAX);
    for (const char *next = session->pattern; *next != '\0'; next++) {
        if (*next == '%' && next[1] != '\0' && *++next != '%')
            add_process_field(&text, *next, names);
        else
            string_add_bytes(&text, next, 1);
    }
    return !text.is_cut;
}

void session_set_path(struct session *session, const char *path) {
    struct string_buffer text = STRING_IN(session->pattern);
    add_doubling_percents(&text, path);
}

void session_format(const struct session *session, const struct session_handover *handover,
                    char out[SESSION_TEXT_SIZE]) {
    uint64_t numbers[NUMBER_COUNT];
    memcpy(numbers, session, sizeof numbers);
    memcpy(numbers + FIRST_HANDOVER_NUMBER, handover, sizeof *handover);
    struct string_buffer text = string_in(out, SESSION_TEXT_SIZE);
    string_add(&text, SESSION_VARIABLE "=");
    for (size_t i = 0; i < NUMBER_COUNT; i++) {
        string_add_number(&text, numbers[i]);
        string_add(&text, ",");
    }
    string_add(&text, session->pattern);
}

bool session_parse(const char *value, struct session *session) {
    uint64_t numbers[NUMBER_COUNT];
    for (size_t i = 0; i < NUMBER_COUNT; i++) {
        char *end;
        numbers[i] = strtoull(value, &end, 10);
        if (end == value || *end != ',')
            return false;
        value = end + 1;
    }
    memcpy(session, numbers, sizeof numbers);
    struct string_buffer text = STRING_IN(session->pattern);
    string_add(&text, value);
    return !text.is_cut;
}
