/* The commands of a build share most of their words, and the source file may stand anywhere among
 * them. So a command keeps its program, then the words that fewest commands of that program have,
 * until no other could be meant, and then as much of its start as there is room for. */
#include "tools/analysis/short_commands.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"

#define GAP "..."

/* Looking at no more of the commands that could be meant keeps the time linear. */
enum { MOST_RIVALS = 64 };

struct word {
    const char *text;
    uint32_t id; /* the same only within one program's commands */
    bool is_kept;
};

struct command {
    ARRAY(struct word) words; /* the first is the program, without its folder */
};

struct holders {
    ARRAY(uint32_t) rows;
};

struct commands {
    struct command *by_row;
    struct intern_table texts;
    struct map ids;                /* by program and text */
    struct map held;               /* by row and id */
    ARRAY(struct holders) holders; /* by id */
};

static void add_word(struct commands *commands, uint32_t row, const char *text) {
    struct command *command = &commands->by_row[row];
    const char *program = command->words.count > 0 ? command->words.items[0].text : NULL;
    uint32_t id =
        map_intern(&commands->ids, (uintptr_t)program, (uintptr_t)text, commands->holders.count);
    if (id == commands->holders.count) {
        *ARRAY_APPEND(commands->holders) = (struct holders){0};
    }
    if (map_find(&commands->held, row, id) == MAP_ABSENT) {
        map_set(&commands->held, row, id, 0);
        *ARRAY_APPEND(commands->holders.items[id].rows) = row;
    }
    *ARRAY_APPEND(command->words) = (struct word){text, id, .is_kept = program == NULL};
}

static void split(struct commands *commands, uint32_t row, const char *line) {
    size_t size = strcspn(line, " ");
    const char *program = text_base_name(intern_bytes(&commands->texts, line, size));
    add_word(commands, row, intern_string(&commands->texts, program));
    for (line += size; *(line += strspn(line, " ")) != '\0'; line += size) {
        size = strcspn(line, " ");
        add_word(commands, row, intern_bytes(&commands->texts, line, size));
    }
}

/* The caller frees it. */
static char *join_kept(const struct command *command) {
    size_t size = 1;
    for (size_t index = 0; index < command->words.count; index++) {
        size += strlen(command->words.items[index].text) + strlen(" " GAP);
    }
    char *line = memory_zeroed(size, 1);
    char *end = stpcpy(line, command->words.items[0].text);
    for (size_t index = 1; index < command->words.count; index++) {
        const struct word *word = &command->words.items[index];
        if (word->is_kept || word[-1].is_kept) {
            end = stpcpy(stpcpy(end, " "), word->is_kept ? word->text : GAP);
        }
    }
    return line;
}

static bool keep_if_it_fits(struct command *command, struct word *word, size_t width) {
    word->is_kept = true;
    char *line = join_kept(command);
    word->is_kept = text_width(line) <= width;
    free(line);
    return word->is_kept;
}

/* As gcc names those that it passes between its programs. They differ, but say nothing. */
static bool is_scratch_file(const char *text) {
    static const char *const patterns[] = {"*/cc??????.[os]", "*/cc??????.res", "*/cc??????", NULL};
    return text_matches_any(text, patterns, 0);
}

/* Lower is better. An operand says more than an option or its value, such as an object file. */
static size_t rank(const struct word *word, size_t rivals_left, size_t row_count) {
    const char *before = word[-1].text;
    bool is_operand = word->text[0] != '-' &&
                      (before[0] != '-' || strcmp(before, "-c") == 0 || strpbrk(before, "=_/"));
    return 2 * (rivals_left + (is_scratch_file(word->text) ? row_count : 0)) + !is_operand;
}

struct rivals {
    size_t count;
    bool are_listed; /* else they are all the other commands of the program */
    uint32_t rows[MOST_RIVALS];
};

static struct rivals rivals_with(const struct commands *commands, const struct rivals *rivals,
                                 uint32_t row, uint32_t id) {
    const struct holders *holders = &commands->holders.items[id];
    const uint32_t *rows = rivals->are_listed ? rivals->rows : holders->rows.items;
    size_t count = rivals->are_listed ? rivals->count : holders->rows.count;
    struct rivals left = {.are_listed = true};
    for (size_t index = 0; index < count && left.count < MOST_RIVALS; index++) {
        if (rows[index] != row && map_find(&commands->held, rows[index], id) != MAP_ABSENT) {
            left.rows[left.count++] = rows[index];
        }
    }
    return left;
}

/* NULL if no word rules out a rival. */
static struct word *find_telling_word(const struct commands *commands, uint32_t row,
                                      const struct rivals *rivals) {
    const struct command *command = &commands->by_row[row];
    struct word *best = NULL;
    size_t best_rank = SIZE_MAX;
    for (size_t index = 1; index < command->words.count; index++) {
        struct word *word = &command->words.items[index];
        size_t left = rivals->are_listed ? rivals_with(commands, rivals, row, word->id).count
                                         : commands->holders.items[word->id].rows.count - 1;
        if (left < rivals->count && rank(word, left, rivals->count) < best_rank) {
            best = word;
            best_rank = rank(word, left, rivals->count);
        }
    }
    return best;
}

/* The file's name alone may still fit, as that of an interpreter's script. */
static void keep_end_of_path(struct commands *commands, struct command *command, struct word *word,
                             size_t width) {
    if (word->text[0] != '-' && strchr(word->text, '/') != NULL) {
        char *end = memory_format(GAP "%s", strrchr(word->text, '/'));
        word->text = intern_string(&commands->texts, end);
        free(end);
        keep_if_it_fits(command, word, width);
    }
}

/* With no rival to be told from, the first operand says most, as a compiler's source file does. */
static void keep_first_operand(struct command *command, size_t width) {
    for (size_t index = 1; index < command->words.count; index++) {
        if (rank(&command->words.items[index], 0, 1) == 0) {
            keep_if_it_fits(command, &command->words.items[index], width);
            return;
        }
    }
}

/* The caller frees it. */
static char *shorten(struct commands *commands, uint32_t row, size_t width) {
    struct command *command = &commands->by_row[row];
    struct word *words = command->words.items;
    struct rivals rivals = {.count = commands->holders.items[words[0].id].rows.count - 1};
    if (rivals.count == 0) {
        keep_first_operand(command, width);
    }
    for (struct word *word; (word = find_telling_word(commands, row, &rivals)) != NULL;) {
        if (!keep_if_it_fits(command, word, width)) {
            keep_end_of_path(commands, command, word, width);
            word->is_kept |= !rivals.are_listed;
            break;
        }
        rivals = rivals_with(commands, &rivals, row, word->id);
    }
    for (size_t index = 1; index < command->words.count; index++) {
        if (!words[index].is_kept && !keep_if_it_fits(command, &words[index], width)) {
            keep_end_of_path(commands, command, &words[index], width);
            break;
        }
    }
    return join_kept(command);
}

void short_commands_fit(struct table *table, size_t count, size_t width) {
    struct commands commands = {.by_row = memory_zeroed(table->rows.count, sizeof(struct command))};
    for (uint32_t row = 0; row < table->rows.count; row++) {
        split(&commands, row, table->rows.items[row].name);
    }
    for (uint32_t row = 0; row < table->rows.count; row++) {
        if (row < count && text_width(table->rows.items[row].name) > width) {
            char *line = shorten(&commands, row, width);
            table->rows.items[row].name = arena_copy(&table->names, line, strlen(line));
            free(line);
        }
        free(commands.by_row[row].words.items);
    }
    for (size_t id = 0; id < commands.holders.count; id++) {
        free(commands.holders.items[id].rows.items);
    }
    free(commands.holders.items);
    map_free(&commands.held);
    map_free(&commands.ids);
    intern_free(&commands.texts);
    free(commands.by_row);
}
