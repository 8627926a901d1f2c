#include "tools/cli/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/cli/commands.h"

enum { HELP_WIDTH = 80, HELP_INDENT = 28, MESSAGE_SIZE = 1024 };

static const char *command_name = "";

void cli_usage_error(const char *format, ...) {
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    message_error("%s; see `xagent %s --help`", text, command_name);
    exit(STATUS_USAGE);
}

/* `word` is `--name`, `--name=VALUE`, `-n` or `-nVALUE`. */
static const struct cli_option *find_option(const struct cli_option *option, const char *word) {
    size_t size = strcspn(word, "=");
    for (; option != NULL && option->name != NULL; option++) {
        if (word[1] == '-'
                ? strlen(option->name) + 2 == size && strncmp(option->name, word + 2, size - 2) == 0
                : option->letter == word[1]) {
            return option;
        }
    }
    return NULL;
}

static void write_option(const struct cli_option *option) {
    char letter[] = {'-', option->letter, ',', '\0'};
    char *form = memory_format("  %-3s --%s %s ", option->letter != 0 ? letter : "", option->name,
                               option->argument != NULL ? option->argument : "");
    char *lead = memory_format("%-*s", HELP_INDENT, form);
    text_write_wrapped(stdout, lead, option->help, HELP_WIDTH);
    free(lead);
    free(form);
}

static bool is_hidden(const struct cli_option *shared, const struct cli_option *own) {
    while (own != NULL && own->name != NULL && strcmp(own->name, shared->name) != 0) {
        own++;
    }
    return own != NULL && own->name != NULL;
}

__attribute__((noreturn)) static void write_help(const struct cli_usage *usage) {
    printf("Usage: xagent %s [OPTIONS] %s\n\n", command_name, usage->operands);
    text_write_wrapped(stdout, "", usage->description, HELP_WIDTH);
    puts("\nOptions:");
    for (const struct cli_option *option = usage->options; option && option->name; option++) {
        write_option(option);
    }
    write_option(&(struct cli_option){.name = "help", .help = "show this text", .letter = 'h'});
    if (usage->shared_options != NULL) {
        puts("\nFilters and names:");
    }
    for (const struct cli_option *option = usage->shared_options; option && option->name;
         option++) {
        if (!is_hidden(option, usage->options)) {
            write_option(option);
        }
    }
    if (usage->epilogue != NULL) {
        printf("\n%s", usage->epilogue);
    }
    exit(STATUS_DONE);
}

/* Returns how many words the option took. */
static int take_option(const struct cli_usage *usage, const char *word, const char *next) {
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        write_help(usage);
    }
    const struct cli_option *option = find_option(usage->options, word);
    option = option != NULL ? option : find_option(usage->shared_options, word);
    if (option == NULL) {
        /* Its value may be a secret. */
        cli_usage_error("unknown option '%.*s'", (int)strcspn(word, "="), word);
    }
    const char *rest = word + (word[1] == '-' ? strcspn(word, "=") : 2);
    if (option->flag != NULL) {
        if (*rest != '\0') {
            cli_usage_error("--%s takes no value", option->name);
        }
        *option->flag = true;
        return 1;
    }
    const char *value = *rest != '\0' ? rest + (*rest == '=') : next;
    if (value == NULL) {
        cli_usage_error("--%s needs a value: %s", option->name, option->argument);
    }
    if (option->list != NULL) {
        *ARRAY_APPEND(*option->list) = value;
    } else {
        *option->value = value;
    }
    return *rest != '\0' ? 1 : 2;
}

struct cli_operands cli_parse(int argc, char **argv, const struct cli_usage *usage) {
    char **operands = argv + 1;
    size_t count = 0;
    bool options_ended = false;
    command_name = argv[0];
    for (int index = 1; index < argc;) {
        char *word = argv[index];
        if (options_ended || word[0] != '-' || word[1] == '\0') {
            operands[count++] = word;
            options_ended |= usage->stops_at_operand;
            index++;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
            index++;
        } else {
            index += take_option(usage, word, argv[index + 1]);
        }
    }
    operands[count] = NULL;
    if (count < usage->least_operands) {
        cli_usage_error("%s needs %s", command_name, usage->operands);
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
