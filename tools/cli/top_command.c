#include "tools/cli/top_command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/cli/child.h"
#include "tools/cli/commands.h"
#include "tools/live/screen.h"

enum { OUTPUT_INTERVAL_NS = 100000000 };

static void leave_terminal(int kept) {
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(kept, STDOUT_FILENO);
    if (isatty(STDERR_FILENO)) {
        dup2(kept, STDERR_FILENO);
    }
    fcntl(kept, F_SETFD, FD_CLOEXEC);
}

bool top_command_start(struct top_command *command, const struct string_list *words,
                       bool has_screen, const sigset_t *mask) {
    static const struct cli_command record = {"record", command_record, ""};
    *command = (struct top_command){.kept = has_screen ? tmpfile() : NULL};
    signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, there would be no status */
    if ((has_screen && command->kept == NULL) || (command->pid = fork()) < 0) {
        return message_error("cannot start the command: %s", strerror(errno));
    }
    if (command->pid == 0) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        if (has_screen) {
            leave_terminal(fileno(command->kept));
        }
        _exit(cli_run(&record, (int)words->count - 1, (char **)words->items));
    }
    return true;
}

static void show_output(struct top_command *command) {
    char block[BUFSIZ];
    ssize_t size;
    while (command->kept != NULL &&
           (size = pread(fileno(command->kept), block, sizeof(block), command->shown)) > 0) {
        fwrite(block, 1, (size_t)size, stdout);
        command->shown += size;
    }
    fflush(stdout);
}

int top_command_finish(struct top_command *command) {
    sigset_t awaited = screen_signals();
    int status = 0;
    while (waitpid(command->pid, &status, WNOHANG) == 0) {
        show_output(command);
        siginfo_t info;
        int number = sigtimedwait(&awaited, &info, &(struct timespec){0, OUTPUT_INTERVAL_NS});
        if (number > 0) {
            screen_pass_signal(command->pid, number, info.si_code);
        }
    }
    show_output(command);
    if (command->kept != NULL) {
        fclose(command->kept);
    }
    return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
