#include "tools/cli/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/cli/commands.h"
#include "tools/cli/help.h"

enum { MESSAGE_SIZE = 1024 };

/* What getopt_long returns. A long option is FIRST_LONG plus its index, and so is no letter. */
enum { END = -1, OPERAND = 1, NO_VALUE = ':', REFUSED = '?', FIRST_LONG = 256 };

struct parser {
    struct help_page page;
    ARRAY(struct cli_option) options; /* the command's own, --help, then the shared ones */
    struct option *long_options;
    char *letters;
};

static const struct cli_command *running;

int cli_run(const struct cli_command *command, int argc, char **argv) {
    running = command;
    return command->run(argc, argv);
}

void cli_usage_error(const char *format, ...) {
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    message_error("%s; see `xagent %s --help`", text, running->name);
    exit(STATUS_USAGE);
}

static void add_options(struct parser *parser, const struct cli_option *table) {
    for (; table != NULL && table->name != NULL; table++) {
        bool is_hidden = false;
        for (size_t index = 0; index < parser->options.count; index++) {
            is_hidden |= strcmp(parser->options.items[index].name, table->name) == 0;
        }
        if (!is_hidden) {
            *ARRAY_APPEND(parser->options) = *table;
        }
    }
}

static bool is_help(const struct cli_option *option) {
    return strcmp(option->name, "help") == 0;
}

static void describe_to_getopt(struct parser *parser) {
    size_t count = parser->options.count;
    parser->long_options = memory_zeroed(count + 1, sizeof(*parser->long_options));
    parser->letters = memory_zeroed(count + 1, sizeof("x:"));
    /* "+" stops at an operand, and "-" returns each in its turn, whatever POSIXLY_CORRECT says.
     * ":" leaves the messages to us. */
    char *end = stpcpy(parser->letters, parser->page.usage->stops_at_operand ? "+:" : "-:");
    for (size_t index = 0; index < count; index++) {
        const struct cli_option *option = &parser->options.items[index];
        int argument = is_help(option)        ? optional_argument
                       : option->flag != NULL ? no_argument
                                              : required_argument;
        parser->long_options[index] =
            (struct option){option->name, argument, NULL, FIRST_LONG + (int)index};
        if (option->letter != 0) {
            end += sprintf(end, "%c%s", option->letter, argument == required_argument ? ":" : "");
        }
    }
}

static void start_parser(struct parser *parser, const struct cli_usage *usage) {
    static const struct cli_option help[] = {
        {.name = "help", .help = "show this text", .letter = 'h'}, {0}};
    *parser = (struct parser){.page = {.command = running, .usage = usage}};
    add_options(parser, usage->options);
    add_options(parser, help);
    parser->page.own_count = parser->options.count;
    add_options(parser, usage->shared_options);
    parser->page.options = parser->options.items;
    parser->page.count = parser->options.count;
    describe_to_getopt(parser);
}

/* getopt_long accepts abbreviations, but `--token SECRET` must not pass for --token-file, and a new
 * option must not break anyone's script. */
static const struct cli_option *find_option(const struct parser *parser, int code,
                                            const char *word) {
    size_t size = strcspn(word, "=");
    for (size_t index = 0; index < parser->options.count; index++) {
        const struct cli_option *option = &parser->options.items[index];
        if (code == FIRST_LONG + (int)index ? strlen("--") + strlen(option->name) == size
                                            : code != 0 && code == option->letter) {
            return option;
        }
    }
    const char *on_attach = parser->page.usage->on_attach;
    if (on_attach != NULL &&
        (code == 'p' || (size == strlen("--pid") && strncmp(word, "--pid", size) == 0))) {
        cli_usage_error("%s", on_attach);
    }
    /* Its value may be a secret. */
    cli_usage_error("unknown option '%.*s'", (int)size, word);
}

/* `code` is what getopt_long made of `word`. */
static void take_option(const struct parser *parser, int code, const char *word) {
    const struct cli_option *option =
        find_option(parser, code == NO_VALUE || code == REFUSED ? optopt : code, word);
    if (code == NO_VALUE) {
        cli_usage_error("--%s needs a value: %s", option->name, option->argument);
    }
    enum help_form form = HELP_TEXT;
    if (code == REFUSED || (is_help(option) && !help_find_form(optarg, &form))) {
        cli_usage_error("--%s takes no value", option->name);
    }
    if (is_help(option)) {
        help_write(&parser->page, form);
        exit(STATUS_DONE);
    }
    if (option->flag != NULL) {
        *option->flag = true;
        return;
    }
    /* People write -n=5 too. */
    const char *value = optarg + (optarg == word + strlen("-n") && *optarg == '=');
    if (option->list != NULL) {
        *ARRAY_APPEND(*option->list) = value;
    } else {
        *option->value = value;
    }
}

/* Moves the operands to the front, behind argv[0], and returns their number. */
static size_t take_words(const struct parser *parser, int argc, char **argv) {
    size_t count = 0;
    optind = 0; /* starts afresh, at argv[1] */
    for (;;) {
        const char *word = argv[MAX(optind, 1)];
        int code = getopt_long(argc, argv, parser->letters, parser->long_options, NULL);
        if (code == END) {
            break;
        }
        if (code == OPERAND) {
            argv[++count] = optarg;
        } else {
            take_option(parser, code, word);
        }
    }
    for (int index = optind; index < argc; index++) {
        argv[++count] = argv[index];
    }
    return count;
}

struct cli_operands cli_parse(int argc, char **argv, const struct cli_usage *usage) {
    struct parser parser;
    start_parser(&parser, usage);
    size_t count = take_words(&parser, argc, argv);
    free(parser.options.items);
    free(parser.long_options);
    free(parser.letters);

    char **operands = argv + 1;
    operands[count] = NULL;
    if (count < usage->least_operands) {
        cli_usage_error("%s needs %s", running->name, usage->operands);
    }
    if (usage->most_operands > 0 && count > usage->most_operands) {
        cli_usage_error("'%s' is one argument too many", operands[usage->most_operands]);
    }
    return (struct cli_operands){(const char *const *)operands, count};
}

size_t cli_choice(const char *option, const char *value, const char *const *choices, size_t count) {
    char list[MESSAGE_SIZE / 2] = "";
    for (size_t index = 0; index < count; index++) {
        if (strcasecmp(value, choices[index]) == 0) {
            return index;
        }
        size_t used = strlen(list);
        const char *separator = index + 1 < count ? ", " : " or ";
        snprintf(list + used, sizeof(list) - used, "%s%s", index > 0 ? separator : "",
                 choices[index]);
    }
    cli_usage_error("%s takes %s, not '%s'", option, list, value);
}

double cli_number(const char *option, const char *value, double least, double most) {
    char *end;
    double number = strtod(value, &end);
    if (end == value || end[strspn(end, " %")] != '\0' || !(number >= least && number <= most)) {
        cli_usage_error("%s takes a number from %.10g to %.10g, not '%s'", option, least, most,
                        value);
    }
    return number;
}
