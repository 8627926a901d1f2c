/* `xagent top`: a live table of the last seconds of a recording, or of a command that it records.
 */
#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/cli/child.h"
#include "tools/cli/commands.h"
#include "tools/cli/reading.h"
#include "tools/cli/top_command.h"
#include "tools/live/screen.h"

#define LEAST_TIME_NS (UNITS_NS_PER_SECOND / 10)
#define MOST_TIME_NS (600 * UNITS_NS_PER_SECOND)

static const char *const sorts[] = {"self", "total", NULL};

struct top {
    struct cli_reading reading;
    bool is_once;
    const char *last;
    const char *interval;
    const char *sort;
    const char *limit;
    const char *output;
    const char *rate;

    bool has_screen;
    uint64_t span_ns;
    uint64_t interval_ns;
    size_t most_rows;
    struct handle handle;
    struct watch watch;
    struct view view;
};

static uint64_t parse_time(const char *option, const char *text) {
    uint64_t ns;
    if (!units_parse_duration(text, &ns) || ns < LEAST_TIME_NS || ns > MOST_TIME_NS) {
        cli_usage_error("%s takes a time from 100ms to 600s, not '%s'", option, text);
    }
    return ns;
}

static struct cli_operands parse(struct top *top, int argc, char **argv) {
    static const char *const shared_names[] = {
        "thread",     "process",   "label",   "frames",         "no-inline",
        "full-names", "debug-dir", "sysroot", "fold-libraries", NULL};
    struct cli_option shared[COUNT_OF(shared_names)] = {{0}};
    size_t count = 0;
    for (const struct cli_option *option = cli_reading_start(&top->reading); option->name != NULL;
         option++) {
        if (text_matches_any(option->name, shared_names, 0)) {
            shared[count++] = *option;
        }
    }
    const struct cli_option options[] = {
        {"once", NULL, "print one screen, as without a terminal", .flag = &top->is_once},
        {"event", "EVENT", "the event to show first; with a command, the list to record", 'e',
         .value = &top->reading.options.event},
        {"last", "TIME", "how far the table looks back; default 5s", .value = &top->last},
        {"interval", "TIME", "between refreshes; default 1s", .value = &top->interval},
        {"sort", "KEY", "self (the default) or total", .value = &top->sort, .choices = sorts},
        {"limit", "ROWS", "rows of a printed screen: 20; 0 is all", 'n', .value = &top->limit},
        {"output", "FILE", "with a command: where to record", 'o', .value = &top->output},
        {"frequency", "HZ", "with a command: samples a second", 'F', .value = &top->rate},
        {0}};
    const struct cli_usage usage = {
        .operands = "PID|FILE|FOLDER, or -- COMMAND [ARGUMENT...]",
        .description = "Shows a live table of the last few seconds of a recording. With a command, "
                       "it records that as `xagent record` does, and the recording stays.",
        .options = options,
        .shared_options = shared,
        .epilogue = HANDLE_HELP
        "\n"
        "Keys: e next event, s sort, t threads, Enter callers (or only this thread),\n"
        "Esc back, Space pause, q quit. Quitting also ends a command that top started.\n",
        .examples = "  xagent top 4711\n  xagent top -e cpu,alloc -- ./server --port 8080\n",
        .least_operands = 1,
    };
    struct cli_operands operands = cli_parse(argc, argv, &usage);
    top->span_ns = parse_time("--last", top->last);
    top->interval_ns = parse_time("--interval", top->interval);
    top->view.sorts_by_total = cli_choice("--sort", top->sort, sorts, COUNT_OF(sorts) - 1) == 1;
    top->most_rows = (size_t)cli_number("--limit", top->limit, 0, 1e9);
    top->most_rows = top->most_rows > 0 ? top->most_rows : SIZE_MAX;
    top->has_screen = !top->is_once && screen_is_possible();
    return operands;
}

static void print_screen(struct top *top) {
    view_update(&top->view, &top->watch.window);
    screen_print(&top->view, &top->watch, top->most_rows);
}

static int watch_recording(struct top *top, const char *target) {
    if (!handle_resolve(&top->handle, target)) {
        return STATUS_FAILED;
    }
    watch_refresh(&top->watch);
    if (!tail_check_event(&top->watch.tail, target)) {
        return STATUS_FAILED;
    }
    if (top->has_screen) {
        sigset_t signals = screen_signals();
        sigprocmask(SIG_BLOCK, &signals, NULL);
        int number = screen_run(&top->view, &top->watch, top->interval_ns, 0);
        return number == 0 || number == SIGINT ? STATUS_DONE : STATUS_SIGNALLED + number;
    }
    if (top->watch.window.event == NULL) {
        message_error("nothing has been recorded in %s", target);
        return STATUS_FAILED;
    }
    print_screen(top);
    return STATUS_DONE;
}

static struct string_list words_for_record(const struct top *top, const char *events,
                                           const struct cli_operands *command) {
    const char *const flags[][2] = {{"-e", events}, {"-o", top->output}, {"-F", top->rate}};
    struct string_list words = {0};
    *ARRAY_APPEND(words) = "record";
    for (size_t index = 0; index < COUNT_OF(flags); index++) {
        if (flags[index][1] != NULL) {
            *ARRAY_APPEND(words) = flags[index][0];
            *ARRAY_APPEND(words) = flags[index][1];
        }
    }
    *ARRAY_APPEND(words) = "--";
    for (size_t index = 0; index <= command->count; index++) {
        *ARRAY_APPEND(words) = command->items[index];
    }
    return words;
}

static int watch_command(struct top *top, const char *events, const struct cli_operands *operands) {
    const char *output = top->output != NULL ? top->output : getenv("XAGENT_OUTPUT");
    struct string_list words = words_for_record(top, events, operands);
    struct top_command command;
    sigset_t signals = screen_signals();
    sigset_t before;
    sigprocmask(SIG_BLOCK, &signals, &before);
    bool is_started = top_command_start(&command, &words, top->has_screen, &before);
    free(words.items);
    if (!is_started) {
        return STATUS_FAILED;
    }
    handle_await(&top->handle, output != NULL ? output : "", command.pid);
    int number = top->has_screen
                     ? screen_run(&top->view, &top->watch, top->interval_ns, command.pid)
                     : SIGCHLD;
    if (number == 0) {
        kill(command.pid, SIGTERM);
    }
    int status = top_command_finish(&command);
    top->view.is_paused = false;
    watch_refresh(&top->watch);
    if (top->watch.window.event != NULL) {
        print_screen(top);
    }
    return number == 0 && status == STATUS_SIGNALLED + SIGTERM ? STATUS_DONE : status;
}

static int run(struct top *top, const struct cli_operands *operands, bool has_command) {
    struct load_options options = top->reading.options;
    const char *events = options.event;
    /* The first event is shown, unless it is a view of another, such as live. */
    if (has_command && events != NULL) {
        const char *recorded = event_type_find(events).recorded_as;
        options.event = recorded != NULL ? events : NULL;
        events = recorded != NULL ? recorded : events;
    }
    watch_start(&top->watch, &top->handle, &options, top->span_ns);
    int status = has_command ? watch_command(top, events, operands)
                             : watch_recording(top, operands->items[0]);
    view_free(&top->view);
    watch_free(&top->watch);
    handle_free(&top->handle);
    return status;
}

int command_top(int argc, char **argv) {
    struct top top = {.last = "5s", .interval = "1s", .sort = "self", .limit = "20"};
    int words_after_dashes = 0;
    for (int index = argc - 1; index > 0; index--) {
        words_after_dashes = strcmp(argv[index], "--") == 0 ? argc - 1 - index : words_after_dashes;
    }
    struct cli_operands operands = parse(&top, argc, argv);
    bool has_command = words_after_dashes > 0;
    if (operands.count > (has_command ? (size_t)words_after_dashes : 1)) {
        cli_usage_error("top takes one recording, or a command after --");
    }
    if (!has_command && (top.output != NULL || top.rate != NULL)) {
        cli_usage_error("--output and --frequency need a command after --");
    }
    int status =
        cli_reading_check(&top.reading) ? run(&top, &operands, has_command) : STATUS_FAILED;
    cli_reading_free(&top.reading);
    return status;
}
