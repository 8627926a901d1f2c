#include "tools/cli/help.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/memory.h"
#include "tools/base/text.h"
#include "tools/cli/roff.h"

enum { HELP_WIDTH = 80, HELP_INDENT = 28 };

#define OVERVIEW_SYNOPSIS "xagent COMMAND [OPTIONS] ..."

bool help_find_form(const char *name, enum help_form *form) {
    *form = name == NULL                      ? HELP_TEXT
            : strcmp(name, "man") == 0        ? HELP_MAN
            : strcmp(name, "completion") == 0 ? HELP_COMPLETION
                                              : HELP_TEXT;
    return name == NULL || *form != HELP_TEXT;
}

/* The title of the group that starts with this option, or NULL. */
static const char *group_title(const struct help_page *page, size_t index) {
    return index == 0 ? "Options" : index == page->own_count ? "Filters and names" : NULL;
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

static void write_text(const struct help_page *page, const char *synopsis) {
    printf("Usage: %s\n\n", synopsis);
    text_write_wrapped(stdout, "", page->usage->description, HELP_WIDTH);
    for (size_t index = 0; index < page->count; index++) {
        if (group_title(page, index) != NULL) {
            printf("\n%s:\n", group_title(page, index));
        }
        write_option(&page->options[index]);
    }
    if (page->usage->epilogue != NULL) {
        printf("\n%s", page->usage->epilogue);
    }
    if (page->usage->examples != NULL) {
        printf("\nExamples:\n%s", page->usage->examples);
    }
}

static void write_man_page(const struct help_page *page, const char *synopsis) {
    char *name = memory_format("xagent-%s", page->command->name);
    roff_begin_page(stdout, name, page->command->summary, synopsis);
    roff_write_section(stdout, "Description", page->usage->description);
    for (size_t index = 0; index < page->count; index++) {
        const struct cli_option *option = &page->options[index];
        if (group_title(page, index) != NULL) {
            roff_write_section(stdout, group_title(page, index), "");
        }
        char *term = option->letter != 0 ? memory_format("-%c, --%s", option->letter, option->name)
                                         : memory_format("--%s", option->name);
        roff_write_item(stdout, term, option->argument, option->help);
        free(term);
    }
    if (page->usage->epilogue != NULL) {
        roff_write_section(stdout, "Notes", page->usage->epilogue);
    }
    if (page->usage->examples != NULL) {
        roff_write_section(stdout, "Examples", page->usage->examples);
    }
    roff_write_section(stdout, "See also", "`xagent`(1)");
    free(name);
}

static void write_completions(const struct help_page *page) {
    for (size_t index = 0; index < page->count; index++) {
        const struct cli_option *option = &page->options[index];
        char letter[] = {'-', option->letter, '\0'};
        printf("--%s:%s:", option->name, option->letter != 0 ? letter : "");
        for (const char *const *choice = option->choices; choice && *choice; choice++) {
            printf("%s%s", choice == option->choices ? "" : " ", *choice);
        }
        putchar('\n');
    }
}

void help_write(const struct help_page *page, enum help_form form) {
    char *synopsis =
        memory_format("xagent %s [OPTIONS] %s", page->command->name, page->usage->operands);
    if (form == HELP_TEXT) {
        write_text(page, synopsis);
    } else if (form == HELP_MAN) {
        write_man_page(page, synopsis);
    } else {
        write_completions(page);
    }
    free(synopsis);
}

static void write_overview_text(FILE *out, const struct help_overview *overview) {
    fprintf(out, "Usage: " OVERVIEW_SYNOPSIS "\n\n%s\n\nCommands:\n", overview->description);
    for (size_t index = 0; index < overview->count; index++) {
        const struct cli_command *command = &overview->commands[index];
        fprintf(out, "  %-10s%s\n", command->name, command->summary);
    }
    fprintf(out, "\n%s", overview->epilogue);
}

static void write_overview_man_page(FILE *out, const struct help_overview *overview) {
    roff_begin_page(out, "xagent", overview->summary, OVERVIEW_SYNOPSIS);
    roff_write_section(out, "Description", overview->description);
    roff_write_section(out, "Commands", "");
    for (size_t index = 0; index < overview->count; index++) {
        const struct cli_command *command = &overview->commands[index];
        roff_write_item(out, command->name, NULL, command->summary);
    }
    roff_write_section(out, "Notes", overview->epilogue);
    roff_write_section(out, "See also", "");
    for (size_t index = 0; index < overview->count; index++) {
        fprintf(out, ".BR xagent\\-%s (1)%s\n", overview->commands[index].name,
                index + 1 < overview->count ? "," : "");
    }
}

void help_write_overview(FILE *out, const struct help_overview *overview, enum help_form form) {
    if (form == HELP_TEXT) {
        write_overview_text(out, overview);
    } else if (form == HELP_MAN) {
        write_overview_man_page(out, overview);
    } else {
        for (size_t index = 0; index < overview->count; index++) {
            fprintf(out, "%s\n", overview->commands[index].name);
        }
    }
}
