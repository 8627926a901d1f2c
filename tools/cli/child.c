#include "tools/cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/shared/session.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"

enum { STATUS_CANNOT_EXECUTE = 126 };

static const int passed_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH};

static void hide_variables(const char *prefix) {
    char **kept = environ;
    for (char **next = environ; *next != NULL; next++)
        if (strncmp(*next, prefix, strlen(prefix)) != 0)
            *kept++ = *next;
    *kept = NULL;
}

__attribute__((noreturn)) static void wait_at_gate(int gate, const char *path,
                                                   const char *const *words) {
    static char variable[SESSION_TEXT_SIZE];
    size_t size = 0;
    for (ssize_t count; (count = read(gate, variable + size, sizeof variable - size)) > 0;)
        size += (size_t)count;
    if (size == 0 || variable[size - 1] != '\0')
        _exit(1);
    if (variable[0] != '\0')
        putenv(variable);
    execvp(path, (char *const *)words);
    message_error("cannot run %s: %s", path, strerror(errno));
    _exit(STATUS_CANNOT_EXECUTE);
}

bool child_fork(struct child *child, const char *path, const char *const *words,
                const char *hidden_prefix) {
    int gate[2];
    *child = (struct child){0};
    if (pipe2(gate, O_CLOEXEC) != 0 || (child->pid = fork()) < 0)
        return message_error("cannot start %s: %s", path, strerror(errno));
    close(gate[child->pid == 0]);
    if (child->pid == 0 && hidden_prefix != NULL)
        hide_variables(hidden_prefix);
    if (child->pid == 0)
        wait_at_gate(gate[0], path, words);
    child->gate = gate[1];
    signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, there would be no status */
    return true;
}

void child_cancel(const struct child *child) {
    close(child->gate);
    waitpid(child->pid, NULL, 0);
}

/* Reaps every child, as pid 1 of a container inherits all orphans. */
static bool has_ended(struct child *child, int *status) {
    const struct child_companion *companion = &child->companion;
    pid_t pid;
    while ((pid = wait4(-1, status, WNOHANG, &child->usage)) > 0 && pid != child->pid)
        if (companion->on_end != NULL)
            companion->on_end(companion->context, pid, *status);
    return pid != 0;
}

int child_run(struct child *child, const char *variable) {
    sigset_t awaited;
    sigset_t before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
        sigaddset(&awaited, passed_signals[i]);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    if (write(child->gate, variable, strlen(variable) + 1) < 0)
        message_error("cannot start the command: %s", strerror(errno));
    close(child->gate);

    int status = 0;
    const struct child_companion *companion = &child->companion;
    const struct timespec second = {.tv_sec = 1};
    while (!has_ended(child, &status)) {
        siginfo_t info;
        int number = sigtimedwait(&awaited, &info, companion->tend != NULL ? &second : NULL);
        /* The terminal sends its signals to the whole group, so the child has them already. */
        bool has_it = number > 0 && info.si_code == SI_KERNEL && number != SIGHUP &&
                      getpgid(child->pid) == getpgrp();
        if (number > 0 && number != SIGCHLD && !has_it)
            kill(child->pid, number);
        if (companion->tend != NULL)
            companion->tend(companion->context);
    }
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    if (companion->tend == NULL)
        sigprocmask(SIG_SETMASK, &before, NULL);
    child->was_killed = WIFSIGNALED(status);
    if (child->was_killed && WTERMSIG(status) != SIGINT) /* the user knows of a Ctrl-C */
        message_error("the command was ended by signal %d (%s)", WTERMSIG(status),
                      strsignal(WTERMSIG(status)));
    return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
