#include "tools/reader/folded.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/reader/lines.h"

#define DIGITS "0123456789"
#define NO_BREAK_SPACE "\xc2\xa0"

enum { MAX_DEPTH = UINT16_MAX - 1 };

struct folded {
    struct builder *builder;
    uint64_t stacks;
    uint64_t rounded;
    uint64_t with_two_counts;
};

static bool is_blank(char character) {
    return character != '\0' && strchr(LINE_BLANKS, character) != NULL;
}

static char *trim(char *text) {
    text += strspn(text, LINE_BLANKS);
    size_t size = strlen(text);
    for (;;) {
        if (size > 0 && is_blank(text[size - 1])) {
            size--;
        } else if (size >= 2 && memcmp(text + size - 2, NO_BREAK_SPACE, 2) == 0) {
            size -= 2;
        } else {
            text[size] = '\0';
            return text;
        }
    }
}

static uint32_t add_frame(struct builder *builder, uint32_t parent, const char *name) {
    struct profile *profile = builder->profile;
    enum profile_mark mark = profile_mark_named(name);
    if (mark != PROFILE_MARK_NONE) {
        uint32_t stack = builder_mark(builder, parent, mark);
        if (mark == PROFILE_MARK_TRUNCATED) {
            profile->stacks.items[stack].stop = PROFILE_STOP_UNSTATED;
        }
        return stack;
    }
    /* The name's id serves as an address, so that equal names are one location. */
    uint32_t id = intern_id(&profile->strings, name, strlen(name));
    uint32_t index = builder_location(builder, PROFILE_NO_MODULE, id);
    struct profile_location *location = &profile->locations.items[index];
    if (location->frame_count == 0) {
        struct profile_frame frame = {.function = (uint32_t)profile->functions.count};
        const char *clean = builder_text(builder, name, strlen(name));
        *ARRAY_APPEND(profile->functions) = (struct profile_function){
            .name = clean, .full_name = clean, .linkage_name = clean, .named = true};
        location->frames = arena_copy(&profile->arena, &frame, sizeof(frame));
        location->frame_count = 1;
        location->address = 0;
    }
    return builder_stack(builder, parent, index);
}

static uint32_t thread_named(struct builder *builder, const char *name) {
    struct profile *profile = builder->profile;
    const char *clean = builder_text(builder, name, strlen(name));
    uint32_t process = builder_process(builder, (uintptr_t)clean);
    profile->processes.items[process].name = clean;
    return builder_thread(builder, process, 1);
}

/* The parsers return what is wrong, or NULL. */
static const char *parse_count(struct folded *folded, const char *text, uint64_t *count) {
    char *end;
    if (text[0] == '-' && text[1] != '\0' && strchr(DIGITS, text[1]) != NULL) {
        return "its count is negative";
    }
    if (text[strspn(text, DIGITS ".eE+-")] != '\0' || strpbrk(text, DIGITS) == NULL) {
        return "it does not end in a count";
    }
    long double value = strtold(text, &end);
    if (*end != '\0' || value < 0) {
        return "it does not end in a count";
    }
    if (value >= (long double)INT64_MAX) {
        return "its count is too large";
    }
    *count = (uint64_t)roundl(value);
    folded->rounded += (long double)*count != value;
    return builder_admit_weight(folded->builder, *count) ? NULL : "the counts add up to too much";
}

static bool ends_in_number(const char *text) {
    const char *word = text + strlen(text);
    while (word > text && strchr(DIGITS ".", word[-1]) != NULL) {
        word--;
    }
    return word > text && is_blank(word[-1]) && strpbrk(word, DIGITS) != NULL;
}

static const char *parse_line(struct folded *folded, char *line) {
    struct builder *builder = folded->builder;
    char *last_word = line + strlen(line);
    while (last_word > line && !is_blank(last_word[-1])) {
        last_word--;
    }
    struct profile_sample sample = {.stack = PROFILE_EMPTY_STACK};
    const char *problem = parse_count(folded, last_word, &sample.weight);
    if (problem != NULL) {
        return problem;
    }
    *last_word = '\0';
    folded->with_two_counts += ends_in_number(trim(line));
    for (char *rest = line; rest != NULL;) {
        const char *name = trim(strsep(&rest, ";"));
        if (*name == '\0') {
            continue;
        }
        if (sample.stack == PROFILE_EMPTY_STACK) {
            sample.thread = thread_named(builder, name);
        } else if (builder->profile->stacks.items[sample.stack].depth == MAX_DEPTH) {
            return "it has more than 65,534 frames";
        }
        sample.stack = add_frame(builder, sample.stack, name);
    }
    if (sample.stack == PROFILE_EMPTY_STACK) {
        return "it has a count but no stack";
    }
    sample.count = sample.weight;
    builder->profile->threads.items[sample.thread].samples += sample.count;
    builder->profile->threads.items[sample.thread].weight += sample.weight;
    if (sample.weight > 0) {
        builder_sample(builder, &sample);
    }
    folded->stacks++;
    return NULL;
}

static const char *parse_lines(struct folded *folded, struct line_reader *reader) {
    while (line_reader_next(reader)) {
        message_progress("reading", reader->input->path, reader->offset, reader->input->size);
        if (strlen(reader->line.items) != reader->line.count) {
            return "it holds a NUL byte";
        }
        char *line = trim(reader->line.items);
        const char *problem =
            *line == '\0' || line_is_comment(line) ? NULL : parse_line(folded, line);
        if (problem != NULL) {
            return problem;
        }
    }
    return reader->too_long ? "it is longer than 16 MiB" : NULL;
}

bool folded_read(struct builder *builder, const struct input *input) {
    struct folded folded = {.builder = builder};
    struct line_reader reader;
    line_reader_start(&reader, input);
    const char *problem = parse_lines(&folded, &reader);
    line_reader_free(&reader);
    if (reader.error != 0) {
        return message_error("cannot read %s: %s", input->path, strerror(reader.error));
    }
    if (problem != NULL) {
        return message_error("%s is not %sfolded text at line %" PRIu64 ": %s (the form is "
                             "`outer;inner;leaf COUNT`)",
                             input->path, folded.stacks == 0 ? "an xagent recording, and not " : "",
                             reader.number, problem);
    }
    if (folded.stacks > 0 && folded.with_two_counts == folded.stacks) {
        return message_error(
            "%s has two counts on every line, as differential folded text does, so it holds two "
            "profiles. Get the first with `awk '{NF--} 1'` and the second with "
            "`awk '{$(NF-1) = $NF; NF--} 1'`, and give both to `xagent diff`. If the first number "
            "is part of a name, put a semicolon after it.",
            input->path);
    }
    if (folded.rounded > 0) {
        builder_warn(builder, PROFILE_NOTE_READER,
                     "%s has fractional counts on %" PRIu64 " of its lines; they were rounded. To "
                     "keep them, write the counts in a smaller unit.",
                     input->path, folded.rounded);
    }
    return folded.stacks > 0 || message_error("%s is empty: it holds no stacks", input->path);
}
