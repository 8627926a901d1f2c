#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/cli/commands.h"
#include "tools/cli/help.h"
#include "tools/cli/options.h"

static const struct cli_command commands[] = {
    {"record", command_record, "run a command, and record where its time goes"},
    {"report", command_report, "show where the time went, as a table or a tree"},
    {"annotate", command_annotate, "show a function's source or instructions, with shares"},
    {"convert", command_convert, "write a profile in another format"},
    {"diff", command_diff, "compare two profiles, and tell real changes from noise"},
    {"info", command_info, "show what a recording holds, and how it was made"},
    {"pack", command_pack, "add the names to a recording, so that it opens anywhere"},
    {"push", command_push, "send finished recordings to a Pyroscope server"},
    {"doctor", command_doctor, "say what works on this machine, and why"},
    {"top", command_top, "watch where the time goes, live"},
    {"status", command_status, "say which processes are alive and sampling"},
    {"start", command_start, "start sampling in a running process"},
    {"stop", command_stop, "stop sampling in a running process"},
};

static const struct help_overview overview = {
    .summary = "a sampling profiler for Linux",
    .description = "A sampling profiler that needs no root, no rebuild and no frame pointers.",
    .commands = commands,
    .count = COUNT_OF(commands),
    .epilogue =
        "LD_PRELOAD=/path/to/libxagent.so records a program too, with no command.\n\n"
        "`xagent COMMAND --help` lists a command's options; `xagent --version` gives the\n"
        "version. Exit status: 0 done, 1 failed, 2 wrong usage, 3 a regression was found.\n\n"
        "Examples:\n  xagent record -o app.xag -- ./app\n  xagent report app.xag\n",
};

static int run_command(int argc, char **argv) {
    for (size_t index = 0; index < COUNT_OF(commands); index++) {
        if (strcmp(argv[0], commands[index].name) == 0) {
            return cli_run(&commands[index], argc, argv);
        }
    }
    message_error("unknown %s '%s'; `xagent --help` lists the commands",
                  argv[0][0] == '-' ? "option" : "command", argv[0]);
    return STATUS_USAGE;
}

static int dispatch(int argc, char **argv) {
    if (argc == 0) {
        help_write_overview(stderr, &overview, HELP_TEXT);
        return STATUS_USAGE;
    }
    if (strcmp(argv[0], "--version") == 0 || strcmp(argv[0], "-V") == 0) {
        puts("xagent " XAGENT_VERSION);
        return STATUS_DONE;
    }
    enum help_form form = HELP_TEXT;
    bool has_form = strncmp(argv[0], "--help=", strlen("--help=")) == 0 &&
                    help_find_form(argv[0] + strlen("--help="), &form);
    if (!has_form && strcmp(argv[0], "help") != 0 && strcmp(argv[0], "--help") != 0 &&
        strcmp(argv[0], "-h") != 0) {
        return run_command(argc, argv);
    }
    if (argc > 1 && !has_form) {
        char option[] = "--help";
        return run_command(2, (char *[]){argv[1], option, NULL});
    }
    help_write_overview(stdout, &overview, form);
    return STATUS_DONE;
}

int main(int argc, char **argv) {
    int status = dispatch(argc > 0 ? argc - 1 : 0, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        message_error("cannot write to standard output: %s", strerror(errno));
        return STATUS_FAILED;
    }
    return status;
}
