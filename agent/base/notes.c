#include "agent/base/notes.h"

#include <poll.h>
#include <unistd.h>

#include "agent/base/lock.h"
#include "agent/base/sys.h"
#include "agent/shared/string_buffer.h"

enum { MAX_NOTES = 32, NOTE_SIZE = 600, LINE_SIZE = 1024 };

static struct {
    struct lock lock;
    _Atomic size_t count;
    enum log_level level;
    bool prints_warnings;
    struct stat stderr_at_start;
    struct note {
        uint64_t hash;
        enum format_severity severity;
        char text[NOTE_SIZE];
    } items[MAX_NOTES];
} notes;

static void join(struct string_buffer *text, const char *const *parts) {
    for (; *parts != NULL; parts++)
        string_add(text, *parts);
    for (size_t i = 0; i < text->length; i++)
        if ((unsigned char)text->bytes[i] < ' ' || text->bytes[i] == 0x7f)
            text->bytes[i] = '?';
}

/* The host may have closed stderr and reused its number, or left a pipe full. */
static bool stderr_takes_a_line(void) {
    struct stat now = {0};
    struct pollfd ready = {.fd = STDERR_FILENO, .events = POLLOUT};
    return SYS(SYS_fstat, STDERR_FILENO, &now) == 0 && now.st_dev == notes.stderr_at_start.st_dev &&
           now.st_ino == notes.stderr_at_start.st_ino &&
           SYS(SYS_ppoll, &ready, 1, &(struct timespec){0}, NULL, 0) != 0;
}

bool notes_print(const char *const *parts) {
    char line[LINE_SIZE];
    struct string_buffer text = STRING_IN(line);
    string_add(&text, "xagent: ");
    join(&text, parts);
    line[text.length] = '\n';
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    bool is_printed = notes.level != LOG_LEVEL_QUIET && stderr_takes_a_line() &&
                      sys_write_quietly(STDERR_FILENO, line, text.length + 1) > 0;
    sys_change_mask(SIG_SETMASK, mask);
    return is_printed;
}

static void print_note(const struct note *note) {
    if (notes.level == LOG_LEVEL_DEBUG ||
        (notes.prints_warnings && note->severity == FORMAT_NOTE_WARNING))
        PRINT(note->text);
}

void notes_init(enum log_level level, bool is_first_process) {
    SYS(SYS_fstat, STDERR_FILENO, &notes.stderr_at_start);
    notes.level = level;
    notes.prints_warnings = is_first_process;
    for (size_t i = 0; i < notes.count; i++)
        print_note(&notes.items[i]);
}

void notes_after_fork(void) {
    lock_release(&notes.lock);
    notes.prints_warnings = false;
}

static void add_unless_known(enum format_severity severity, const char *const *parts) {
    struct note *note = &notes.items[notes.count];
    struct string_buffer text = STRING_IN(note->text);
    join(&text, parts);
    note->hash = string_hash(note->text);
    note->severity = severity;
    for (size_t i = 0; i < notes.count; i++)
        if (notes.items[i].hash == note->hash)
            return;
    notes.count++;
    print_note(note);
}

void notes_add(enum format_severity severity, const char *const *parts) {
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    if (lock_wait(&notes.lock, &(struct deadline){0})) {
        if (notes.count < MAX_NOTES)
            add_unless_known(severity, parts);
        lock_release(&notes.lock);
    }
    sys_change_mask(SIG_SETMASK, mask);
}

size_t notes_count(void) {
    return notes.count;
}

const char *notes_get(size_t index, enum format_severity *severity) {
    if (index >= notes.count)
        return NULL;
    *severity = notes.items[index].severity;
    return notes.items[index].text;
}
