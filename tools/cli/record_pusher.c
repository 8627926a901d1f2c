#include "tools/cli/record_pusher.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/base/units.h"
#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/cli/push.h"

enum { LATE_WRITE_SECONDS = 2 };

/* In the new process. */
static struct {
    const struct record_pusher *pusher;
    pid_t parent;
    bool is_last;
    bool has_piece;
    int ready_fd; /* -1 if nobody waits */
} self;

static void tell_ready(void) {
    if (self.ready_fd >= 0 && write(self.ready_fd, "", 1) == 1)
        close(self.ready_fd);
}

static void report(struct ledger_report news) {
    /* It fails only when `record` has been killed, and the rest is worth sending even then. */
    (void)!write(self.pusher->reports, &news, sizeof news);
}

/* An idle program begins no new piece, and so never lets go of its last. */
static bool is_past_its_time(const struct piece *piece) {
    uint64_t rotate_ns = self.pusher->rotate_ns;
    uint64_t end_ns = (piece->modified_ns / rotate_ns + 1) * rotate_ns;
    return (uint64_t)time(NULL) >= end_ns / UNITS_NS_PER_SECOND + LATE_WRITE_SECONDS;
}

/* The newest piece waits even if no writer holds it, as the command's end is added to it. A
 * request to stop does not show that this is done, since a service manager may have sent it. */
static bool before_piece(struct piece *piece) {
    uint64_t number = record_ledger_number(self.pusher->ledger, piece);
    piece->is_due = self.is_last || getppid() != self.parent || is_past_its_time(piece);
    self.has_piece = number != 0 && (piece->is_due || piece->has_successor) &&
                     !record_ledger_is_given_up(self.pusher->ledger, piece);
    if (self.has_piece)
        report((struct ledger_report){number, .is_in_hand = true});
    return self.has_piece;
}

static void after_piece(const struct piece *piece, bool is_sent, bool is_given_up) {
    if (self.has_piece)
        report((struct ledger_report){record_ledger_number(self.pusher->ledger, piece),
                                      .sent_bytes = is_sent ? piece->size : 0,
                                      .given_up_bytes = is_given_up ? piece->size : 0});
}

static int run_push(int argc, char **argv) {
    const struct push_supervisor supervisor = {self.pusher->default_service, tell_ready,
                                               before_piece, after_piece};
    return command_push_supervised(argc, argv, &supervisor);
}

/* The input, the output and the terminal are the command's. A container may lack /dev/null, so the
 * stand-in is a pipe without a writer. */
static void step_aside(void) {
    int nothing[2];
    if (pipe(nothing) == 0) {
        close(nothing[1]);
        dup2(nothing[0], STDIN_FILENO);
        dup2(nothing[0], STDOUT_FILENO);
    }
    setsid();
    setenv("TERM", "dumb", 1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    /* If memory runs out, the kernel should take this process and not the command. */
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score != NULL) {
        fputs("1000", score);
        fclose(score);
    }
}

static void add_option(struct string_list *words, const char *name, const char *value) {
    if (value != NULL)
        *ARRAY_APPEND(*words) = memory_format("--%s%s", name, value);
}

__attribute__((noreturn)) static void become_pusher(const struct record_pusher *pusher) {
    static const struct cli_command push = {"push", run_push, ""};
    static struct string_list words;
    step_aside();
    *ARRAY_APPEND(words) = push.name;
    *ARRAY_APPEND(words) = pusher->folder;
    *ARRAY_APPEND(words) = self.is_last ? "--retries=1000" : "--watch";
    add_option(&words, "url=", pusher->url);
    add_option(&words, "otlp=", pusher->otlp_url);
    add_option(&words, "service=", pusher->service);
    add_option(&words, "state=", pusher->state_path);
    for (size_t i = 0; i < pusher->options.count; i++)
        add_option(&words, "", pusher->options.items[i] + strspn(pusher->options.items[i], "-"));
    *ARRAY_APPEND(words) = NULL;
    _exit(cli_run(&push, (int)words.count - 1, (char **)words.items));
}

static bool fork_pusher(struct record_pusher *pusher, bool is_last, int ready_fd, int foreign_fd) {
    self.parent = getpid();
    pid_t pid = fork();
    if (pid < 0)
        return message_error("cannot start a process to send the profiles: %s", strerror(errno));
    if (pid == 0) {
        if (foreign_fd >= 0)
            close(foreign_fd);
        self.pusher = pusher;
        self.is_last = is_last;
        self.ready_fd = ready_fd;
        become_pusher(pusher);
    }
    pusher->pid = pid;
    return true;
}

int record_pusher_start(struct record_pusher *pusher, int foreign_fd) {
    int ready[2];
    if (pipe2(ready, O_CLOEXEC) != 0) {
        message_error("cannot make a pipe: %s", strerror(errno));
        return STATUS_FAILED;
    }
    bool is_forked = fork_pusher(pusher, false, ready[1], foreign_fd);
    close(ready[1]);
    bool is_ready = read(ready[0], &(char){0}, 1) == 1;
    close(ready[0]);
    if (is_ready)
        return STATUS_DONE;
    int status = 0;
    if (is_forked)
        waitpid(pusher->pid, &status, 0);
    pusher->pid = 0;
    message_error("the command was not started. --push runs `xagent push`, with the URL as --url "
                  "or --otlp, and each --push-option as an option");
    return WIFEXITED(status) && WEXITSTATUS(status) == STATUS_USAGE ? STATUS_USAGE : STATUS_FAILED;
}

void record_pusher_restart(struct record_pusher *pusher) {
    fork_pusher(pusher, false, -1, -1);
}

void record_pusher_start_last(struct record_pusher *pusher) {
    fork_pusher(pusher, true, -1, -1);
}
