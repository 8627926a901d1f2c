#include "tools/base/message.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "tools/base/intern.h"
#include "tools/base/memory.h"
#include "tools/base/text.h"
#include "tools/base/units.h"

enum { PROGRESS_DELAY_MS = 500, PROGRESS_INTERVAL_MS = 100, SUBJECT_WIDTH = 36 };

static struct {
    pthread_mutex_t lock;
    bool is_shown;
    const char *action; /* NULL while no work goes on */
    char subject[PATH_MAX];
    double percent;
    size_t width; /* of the line on the terminal */
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool skips_repeats;
static struct intern_table warnings_shown;

static void wipe_progress(void) {
    if (progress.width > 0) {
        fprintf(stderr, "\r%*s\r", (int)progress.width, "");
        progress.width = 0;
    }
}

static void say(const char *lead, bool only_once, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

static void say(const char *lead, bool only_once, const char *format, va_list arguments) {
    char *text = memory_vformat(format, arguments);
    char *clean = text_clean(text, strlen(text));
    size_t known = warnings_shown.entries.count;
    if (!only_once || intern_id(&warnings_shown, clean, strlen(clean)) == known) {
        pthread_mutex_lock(&progress.lock);
        wipe_progress();
        fprintf(stderr, "xagent: %s%s\n", lead, clean);
        pthread_mutex_unlock(&progress.lock);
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

/* Work such as reading one library's debug data can take many seconds without a call from us, so a
 * thread draws the line. */
static void *draw_progress(void *unused) {
    for (uint64_t ms = PROGRESS_INTERVAL_MS;; ms += PROGRESS_INTERVAL_MS) {
        usleep(PROGRESS_INTERVAL_MS * 1000);
        pthread_mutex_lock(&progress.lock);
        if (progress.action != NULL && ms >= PROGRESS_DELAY_MS) {
            wipe_progress();
            char *clean = text_clean(progress.subject, strlen(progress.subject));
            int lead = fprintf(stderr, "xagent: %3.0f%% %s ", progress.percent, progress.action);
            size_t subject = text_write_fitted(stderr, clean, SUBJECT_WIDTH);
            int time = fprintf(stderr, " (%" PRIu64 " s)", ms / 1000);
            progress.width = (size_t)MAX(lead + time, 0) + subject;
            free(clean);
        }
        pthread_mutex_unlock(&progress.lock);
    }
    return unused;
}

/* The thread must take none of the signals that a command waits for. */
static void start_progress(void) {
    sigset_t all;
    sigset_t before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const char *terminal = getenv("TERM");
    progress.is_shown = isatty(STDERR_FILENO) &&
                        (terminal == NULL || strcmp(terminal, "dumb") != 0) &&
                        pthread_create(&thread, NULL, draw_progress, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void message_progress(const char *action, const char *subject, uint64_t done, uint64_t total) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_progress);
    if (progress.is_shown) {
        pthread_mutex_lock(&progress.lock);
        progress.action = action;
        progress.percent = units_percent(done, total);
        snprintf(progress.subject, sizeof(progress.subject), "%s", subject);
        pthread_mutex_unlock(&progress.lock);
    }
}

void message_progress_end(void) {
    pthread_mutex_lock(&progress.lock);
    progress.action = NULL;
    wipe_progress();
    pthread_mutex_unlock(&progress.lock);
}
