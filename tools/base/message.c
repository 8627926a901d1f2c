#include "tools/base/message.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tools/base/intern.h"
#include "tools/base/memory.h"
#include "tools/base/text.h"
#include "tools/base/units.h"

enum { PROGRESS_DELAY_MS = 500, PROGRESS_INTERVAL_MS = 100, SUBJECT_WIDTH = 40 };

static size_t progress_width;
static bool skips_repeats;
static struct intern_table warnings_shown;

static void say(const char *lead, bool only_once, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

static void say(const char *lead, bool only_once, const char *format, va_list arguments) {
    char *text = memory_vformat(format, arguments);
    char *clean = text_clean(text, strlen(text));
    size_t known = warnings_shown.entries.count;
    if (!only_once || intern_id(&warnings_shown, clean, strlen(clean)) == known) {
        message_progress_end();
        fprintf(stderr, "xagent: %s%s\n", lead, clean);
    }
    free(clean);
    free(text);
}

bool message_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("", false, format, arguments);
    va_end(arguments);
    return false;
}

void message_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("warning: ", skips_repeats, format, arguments);
    va_end(arguments);
}

void message_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("", false, format, arguments);
    va_end(arguments);
}

void message_skip_repeats(void) {
    skips_repeats = true;
}

static bool progress_is_due(void) {
    static int64_t due_ms;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    int64_t now_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (due_ms == 0) {
        due_ms = isatty(STDERR_FILENO) ? now_ms + PROGRESS_DELAY_MS : INT64_MAX;
    }
    if (now_ms < due_ms) {
        return false;
    }
    due_ms = now_ms + PROGRESS_INTERVAL_MS;
    return true;
}

void message_progress(const char *action, const char *subject, uint64_t done, uint64_t total) {
    if (!progress_is_due()) {
        return;
    }
    message_progress_end();
    char *clean = text_clean(subject, strlen(subject));
    int lead = fprintf(stderr, "xagent: %3.0f%% %s ", units_percent(done, total), action);
    progress_width =
        (lead > 0 ? (size_t)lead : 0) + text_write_fitted(stderr, clean, SUBJECT_WIDTH);
    free(clean);
}

void message_progress_end(void) {
    if (progress_width > 0) {
        fprintf(stderr, "\r%*s\r", (int)progress_width, "");
        progress_width = 0;
    }
}
