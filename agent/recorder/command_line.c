/* Linux has no call that sets a title. A program copies its environment away, and writes over the
 * place where its first argument began, which is where ps looks. So that address is all that the
 * agent keeps, and it reads from there with care, as the host may protect that page. */
#include "agent/recorder/command_line.h"

#include <string.h>

#include "agent/recorder/recording.h"

#define GAP "\0...\0"
/* Most programs never set a title, so until one does, few samples pay for a look. */
#define LOOK_INTERVAL_NS (10 * NS_PER_MS)

enum {
    GAP_SIZE = sizeof GAP - 1,
    HEAD_SIZE = WRITER_MAX_STRING_SIZE / 2,
    TAIL_SIZE = WRITER_MAX_STRING_SIZE - HEAD_SIZE - GAP_SIZE,
};

static struct {
    _Atomic uintptr_t address;
    _Atomic bool has_had_title;
    _Atomic int64_t next_look_ns[2]; /* a sleep may be long, so it has its own turn */
    char text[WRITER_MAX_STRING_SIZE];
} command_line;

/* Of the arguments laid end to end, each with its NUL, copies the bytes from `start` to `end`. */
static void copy_part(char *const *arguments, size_t start, size_t end, char *out) {
    for (size_t offset = 0; *arguments != NULL && offset < end; arguments++) {
        size_t next = offset + strlen(*arguments) + 1;
        size_t from = MAX(offset, start);
        if (from < next)
            memcpy(out + (from - start), *arguments + (from - offset), MIN(next, end) - from);
        offset = next;
    }
}

void command_line_init(char *const *arguments) {
    if (arguments == NULL || arguments[0] == NULL)
        return;
    size_t size = 0;
    for (size_t i = 0; arguments[i] != NULL; i++)
        size += strlen(arguments[i]) + 1;
    char *text = command_line.text;
    copy_part(arguments, 0, sizeof command_line.text, text);
    /* A compiler's source file tends to come last, so it is the middle that goes. */
    if (size > sizeof command_line.text) {
        memcpy(text + HEAD_SIZE, GAP, GAP_SIZE);
        copy_part(arguments, size - TAIL_SIZE, size, text + HEAD_SIZE + GAP_SIZE);
    }
    recording.process.arguments = text;
    atomic_thread_fence(memory_order_release);
    recording.process.arguments_size = MIN(size, sizeof command_line.text);
    command_line.address = (uintptr_t)arguments[0];
}

void command_line_after_fork(void) {
    command_line.next_look_ns[false] = 0;
    command_line.next_look_ns[true] = 0;
}

static bool is_time_to_look(bool is_asleep) {
    if (command_line.has_had_title)
        return true;
    int64_t now_ns = sys_monotonic_ns();
    if (now_ns < command_line.next_look_ns[is_asleep])
        return false;
    command_line.next_look_ns[is_asleep] = now_ns + LOOK_INTERVAL_NS;
    return true;
}

/* A program that writes titles needs that page, and then every sample reads it. */
static bool read_title_place(char *text, size_t size) {
    return command_line.has_had_title ? sys_read_lasting_memory(command_line.address, text, size)
                                      : sys_read_memory(command_line.address, text, size);
}

/* With a small environment, the stack ends sooner than the longest title would. */
static bool read_first_argument(char *text) {
    uintptr_t address = command_line.address;
    size_t size = COMMAND_LINE_TITLE_SIZE - 1;
    size_t rest_of_page = sys_page_size() - address % sys_page_size();
    if (!read_title_place(text, size)) {
        if (rest_of_page >= size || !read_title_place(text, rest_of_page))
            return false;
        size = rest_of_page;
    }
    text[size] = '\0';
    return true;
}

/* It may have been cut: by the read, or at a slash, as dirname does. */
static bool is_original(const char *text, size_t length) {
    char next = command_line.text[length];
    return memcmp(text, command_line.text, length) == 0 &&
           (next == '\0' || next == '/' || length == COMMAND_LINE_TITLE_SIZE - 1);
}

size_t command_line_title(bool is_asleep, char title[COMMAND_LINE_TITLE_SIZE]) {
    if (command_line.address == 0 || !is_time_to_look(is_asleep) || !read_first_argument(title))
        return 0;
    size_t length = strlen(title);
    if (is_original(title, length))
        return 0;
    while (length > 0 && title[length - 1] == ' ') /* Perl pads with these */
        length--;
    title[length] = '\0';
    if (!command_line.has_had_title)
        command_line.has_had_title = true;
    return length > 0 ? length + 1 : 0;
}
