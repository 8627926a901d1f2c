#include "tools/reader/perf_line.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/units.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define INLINED " (inlined)"

/* The least columns that perf gives a field, with the space before it. */
enum { TID_WIDTH = 6, PERIOD_WIDTH = 10, ADDRESS_WIDTH = 17 };
enum { MAX_ADDRESS_DIGITS = 16, MAX_SECONDS_DIGITS = 10, NS_DIGITS = 9, MAX_WORDS = 64 };

struct word {
    const char *start;
    size_t size;
    size_t width; /* with the blanks before it */
};

static struct word word_after(const char *text) {
    size_t blanks = strspn(text, BLANKS);
    size_t size = strcspn(text + blanks, BLANKS);
    return (struct word){text + blanks, size, blanks + size};
}

static bool consists_of(struct word word, const char *characters) {
    return word.size > 0 && strspn(word.start, characters) == word.size;
}

static bool is_address(struct word word) {
    return consists_of(word, HEX_DIGITS) && word.size <= MAX_ADDRESS_DIGITS;
}

/* perf prints -1 for a task that it does not know. */
static bool is_task(struct word word) {
    return consists_of(word, DIGITS "/-") && isdigit((unsigned char)word.start[word.size - 1]);
}

static bool is_cpu(struct word word) {
    return word.size > 2 && word.start[0] == '[' && word.start[word.size - 1] == ']' &&
           strspn(word.start + 1, DIGITS "-") == word.size - 2;
}

static bool is_event(struct word word) {
    return word.size > 1 && word.start[word.size - 1] == ':';
}

static bool parse_time(struct word word, uint64_t *ns) {
    size_t whole = strspn(word.start, DIGITS);
    if (whole == 0 || whole > MAX_SECONDS_DIGITS || word.start[whole] != '.' || !is_event(word)) {
        return false;
    }
    size_t decimals = strspn(word.start + whole + 1, DIGITS);
    if (decimals > NS_DIGITS || whole + decimals + 2 != word.size) {
        return false;
    }
    uint64_t fraction = strtoull(word.start + whole + 1, NULL, 10);
    for (; decimals < NS_DIGITS; decimals++) {
        fraction *= 10;
    }
    *ns = strtoull(word.start, NULL, 10) * UNITS_NS_PER_SECOND + fraction;
    return true;
}

static uint64_t parse_task(const char *text) {
    return *text == '-' ? 0 : strtoull(text, NULL, 10);
}

/* Reads backwards, as all that is left over is the command. Before a time, any number is the
 * thread; elsewhere a short one may be the end of the command. */
static void parse_owner(const struct word *words, size_t count, struct perf_heading *heading) {
    if (count > 1 && consists_of(words[count - 1], "KUHGgMESp") &&
        (is_cpu(words[count - 2]) ||
         (is_task(words[count - 2]) && words[count - 2].width >= TID_WIDTH))) {
        count--; /* -F +misc */
    }
    count -= count > 0 && is_cpu(words[count - 1]);
    if (count > 0 && is_task(words[count - 1]) &&
        (heading->has_time || count == 1 || words[count - 1].width >= TID_WIDTH)) {
        struct word task = words[--count];
        const char *slash = memchr(task.start, '/', task.size);
        heading->has_tid = true;
        heading->has_pid = slash != NULL;
        heading->pid = parse_task(task.start);
        heading->tid = slash != NULL ? parse_task(slash + 1) : heading->pid;
    }
    if (count > 0) {
        const char *end = words[count - 1].start + words[count - 1].size;
        heading->command = (struct perf_text){words->start, (size_t)(end - words->start)};
    }
}

static void take_period(struct word word, struct perf_heading *heading) {
    heading->has_period = true;
    heading->period = strtoull(word.start, NULL, 10);
}

static void take_event(struct word word, struct perf_heading *heading) {
    heading->event = (struct perf_text){word.start, word.size - 1};
}

/* Returns the position of the first word after the fields. */
static size_t parse_around_time(const struct word *words, size_t time, size_t count,
                                struct perf_heading *heading) {
    size_t next = time + 1;
    heading->has_time = true;
    parse_owner(words, time, heading);
    if (next < count && consists_of(words[next], DIGITS)) {
        take_period(words[next++], heading);
    }
    if (next < count && is_event(words[next])) {
        take_event(words[next++], heading);
    }
    return next;
}

static void parse_without_time(const struct word *words, size_t count,
                               struct perf_heading *heading) {
    /* A command may hold a colon too, but not after a number. */
    size_t event = count > 0 && is_event(words[count - 1]) ? count - 1 : count;
    for (size_t index = count; index-- > 1;) {
        if (is_event(words[index]) && (is_task(words[index - 1]) || is_cpu(words[index - 1]))) {
            event = index;
        }
    }
    if (event < count) {
        take_event(words[event], heading);
    }
    if (event > 0 && consists_of(words[event - 1], DIGITS) &&
        words[event - 1].width >= PERIOD_WIDTH) {
        take_period(words[--event], heading);
    }
    parse_owner(words, event, heading);
}

bool perf_line_heading(const char *line, struct perf_heading *heading) {
    struct word words[MAX_WORDS];
    size_t count = 0;
    size_t fields = MAX_WORDS; /* the words before the first address */
    *heading = (struct perf_heading){0};
    for (struct word word = word_after(line); word.size > 0 && count < MAX_WORDS;
         word = word_after(word.start + word.size)) {
        /* With `perf record -d` the address of the data comes first, so the last one counts. */
        if (is_address(word) && word.width >= ADDRESS_WIDTH) {
            heading->frame = word.start;
            fields = fields < count ? fields : count;
        }
        words[count++] = word;
    }
    fields = fields < count ? fields : count;
    for (size_t index = 0; index < fields; index++) {
        if (parse_time(words[index], &heading->time_ns)) {
            size_t next = parse_around_time(words, index, fields, heading);
            if (heading->frame == NULL && next < count && is_address(words[next])) {
                heading->frame = words[next].start; /* the padding was lost */
            }
            return true;
        }
    }
    parse_without_time(words, fields, heading);
    return heading->frame != NULL || (heading->event.size > 0 && heading->has_period);
}

bool perf_text_is(struct perf_text text, const char *string) {
    return text.size == strlen(string) && memcmp(text.start, string, text.size) == 0;
}

static struct perf_text trimmed(const char *start, const char *end) {
    while (start < end && isblank((unsigned char)*start)) {
        start++;
    }
    while (start < end && isblank((unsigned char)end[-1])) {
        end--;
    }
    return (struct perf_text){start, (size_t)(end - start)};
}

static struct perf_text without_offset(struct perf_text text) {
    const char *plus = memrchr(text.start, '+', text.size);
    if (plus != NULL && strncmp(plus, "+0x", 3) == 0 &&
        plus + 3 + strspn(plus + 3, HEX_DIGITS) >= text.start + text.size) {
        text.size = (size_t)(plus - text.start);
    }
    return text;
}

/* A C++ name has brackets too, but none that opens with a path, and no space before its last. */
static const char *find_module(const char *text, const char *end) {
    for (const char *next = text; (next = strstr(next, " (")) != NULL; next++) {
        if (next[2] == '/' || next[2] == '[') {
            return next + 1;
        }
    }
    const char *last = strrchr(text, '(');
    return last != NULL && last[-1] == ' ' && strchr(last, ')') == end - 1 ? last : end;
}

bool perf_line_frame(const char *line, struct perf_frame *frame) {
    struct word address = word_after(line);
    if (!is_address(address)) {
        return false;
    }
    const char *rest = address.start + address.size;
    struct perf_text all = trimmed(address.start, rest + strlen(rest));
    const char *end = all.start + all.size;
    const char *module = find_module(rest, end);
    *frame = (struct perf_frame){.address = strtoull(address.start, NULL, 16),
                                 .symbol = without_offset(trimmed(rest, module))};
    if (module < end) {
        const char *close = strrchr(module, ')');
        frame->module = without_offset(trimmed(module + 1, close != NULL ? close : end));
        frame->inlined = perf_text_is(frame->module, "inlined");
        frame->module.size = frame->inlined ? 0 : frame->module.size;
    }
    if (perf_text_is(frame->symbol, "[unknown]")) {
        frame->symbol.size = 0;
    }
    return true;
}

bool perf_line_source(const char *line, struct perf_source *source) {
    if (strspn(line, " ") != 2) {
        return false;
    }
    struct perf_text text = trimmed(line, line + strlen(line));
    size_t suffix = strlen(INLINED);
    *source = (struct perf_source){
        .inlined = text.size > suffix && !memcmp(text.start + text.size - suffix, INLINED, suffix)};
    text.size -= source->inlined ? suffix : 0;
    const char *colon = memrchr(text.start, ':', text.size);
    if (colon == NULL) {
        /* Without debug data it is FILE[ADDRESS], or SYMBOL+OFFSET. */
        return text.size > 0 &&
               (text.start[text.size - 1] == ']' || memchr(text.start, '+', text.size) != NULL);
    }
    source->line = (uint32_t)strtoul(colon + 1, NULL, 10);
    source->file = trimmed(text.start, source->line > 0 ? colon : text.start);
    return true;
}

bool perf_line_is_telling(const char *line) {
    struct perf_heading heading;
    bool is_sure = perf_line_heading(line, &heading);
    struct word last = {0};
    for (struct word word = word_after(line); word.size > 0;
         word = word_after(word.start + word.size)) {
        last = word;
    }
    if (heading.has_time) {
        return heading.command.size == 0 ||
               memchr(heading.command.start, ';', heading.command.size) == NULL;
    }
    return is_sure && (!consists_of(last, DIGITS ".") || (line[0] == '\t' && last.width > 16));
}
