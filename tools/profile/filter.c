#include "tools/profile/filter.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/profile/prune.h"

enum { FOCUSED = 1, IGNORED = 2, REGEX_MESSAGE_SIZE = 128 };

bool filter_needs_names(const struct profile_filter *filter) {
    return filter->focus.count > 0 || filter->ignore.count > 0;
}

bool filter_is_set(const struct profile_filter *filter) {
    return filter_needs_names(filter) || filter->threads.count > 0 || filter->processes.count > 0 ||
           filter->labels.count > 0 || filter->from_ns > 0 || filter->until_ns > 0;
}

static bool name_matches(const char *pattern, const char *name) {
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static bool owner_matches(const struct string_list *patterns, uint64_t id, const char *name) {
    char digits[sizeof("18446744073709551615")];
    snprintf(digits, sizeof(digits), "%" PRIu64, id);
    for (size_t index = 0; index < patterns->count; index++) {
        if (strcmp(patterns->items[index], digits) == 0 ||
            name_matches(patterns->items[index], name)) {
            return true;
        }
    }
    return patterns->count == 0;
}

bool filter_keeps_process(const struct profile_filter *filter,
                          const struct profile_process *process) {
    return owner_matches(&filter->processes, process->pid, process->name);
}

static bool has_key(const char *term, const char *key, size_t key_size) {
    return strcspn(term, "=") == key_size && strncmp(term, key, key_size) == 0;
}

static bool set_has(const struct profile_label_set *set, const char *term) {
    const char *value = strchr(term, '=');
    for (size_t index = 0; index < set->count; index++) {
        const struct profile_label *label = &set->labels[index];
        if (has_key(term, label->key, strlen(label->key))) {
            return value == NULL || name_matches(value + 1, label->value);
        }
    }
    return false;
}

static bool set_matches(const struct profile_label_set *set, const struct string_list *terms) {
    for (size_t index = 0; index < terms->count; index++) {
        const char *key = terms->items[index];
        bool found = false;
        for (size_t other = 0; other < terms->count && !found; other++) {
            const char *term = terms->items[other];
            found = has_key(term, key, strcspn(key, "=")) && set_has(set, term);
        }
        if (!found) {
            return false;
        }
    }
    return true;
}

void filter_by_owner(struct profile *profile, const struct profile_filter *filter) {
    bool *threads = memory_zeroed(profile->threads.count, sizeof(*threads));
    bool *keep = memory_zeroed(profile->samples.count, sizeof(*keep));
    for (size_t index = 0; index < profile->threads.count; index++) {
        const struct profile_thread *thread = &profile->threads.items[index];
        const struct profile_process *process = &profile->processes.items[thread->process];
        threads[index] = owner_matches(&filter->threads, thread->tid, thread->name) &&
                         filter_keeps_process(filter, process);
    }
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        keep[index] = threads[sample->thread] &&
                      set_matches(&profile->label_sets.items[sample->labels], &filter->labels);
    }
    prune_profile(profile, keep);
    free(keep);
    free(threads);
}

enum pattern_kind { PATTERN_EXPRESSION, PATTERN_NAME, PATTERN_PART };

static bool is_named(const struct profile_function *function, const char *name) {
    return strcmp(name, function->name) == 0 || strcmp(name, profile_qualified_name(function)) == 0;
}

/* Read as expressions, `[kernel]` and `operator()` would match the wrong names, or fail. */
static enum pattern_kind classify(const struct profile *profile, const char *pattern) {
    for (enum profile_mark mark = PROFILE_MARK_NONE + 1; mark < PROFILE_MARK_COUNT; mark++) {
        if (strcmp(pattern, profile_mark_name(mark)) == 0) {
            return PATTERN_NAME;
        }
    }
    bool is_special = strpbrk(pattern, "[]()*+?{}|^$\\") != NULL;
    for (size_t index = 0; index < profile->functions.count && is_special; index++) {
        if (is_named(&profile->functions.items[index], pattern)) {
            return PATTERN_NAME;
        }
    }
    bool is_operator =
        text_ends_with(pattern, "operator()") || text_ends_with(pattern, "operator[]");
    return is_operator ? PATTERN_PART : PATTERN_EXPRESSION;
}

bool filter_match_functions(const struct profile *profile, const struct profile_filter *filter,
                            const char *option, const char *pattern, bool *matches) {
    enum pattern_kind kind = classify(profile, pattern);
    regex_t expression;
    int error =
        kind == PATTERN_EXPRESSION ? regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) : 0;
    if (error != 0) {
        char reason[REGEX_MESSAGE_SIZE];
        regerror(error, &expression, reason, sizeof(reason));
        filter->refuse("%s '%s' is neither a function's name nor a regular expression: %s", option,
                       pattern, reason);
        return false;
    }
    bool found = false;
    for (size_t index = 0; index < profile->functions.count; index++) {
        const struct profile_function *function = &profile->functions.items[index];
        if (kind == PATTERN_NAME   ? is_named(function, pattern)
            : kind == PATTERN_PART ? strstr(function->name, pattern) != NULL
                                   : regexec(&expression, function->name, 0, NULL, 0) == 0) {
            matches[index] = true;
            found = true;
        }
    }
    if (!found) {
        message_warning("%s '%s' matches no function", option, pattern);
    }
    if (kind == PATTERN_EXPRESSION) {
        regfree(&expression);
    }
    return true;
}

static void keep_flagged(struct profile *profile, const bool *focused, const bool *ignored,
                         uint8_t wanted) {
    uint8_t *flags = memory_zeroed(profile->stacks.count, sizeof(*flags));
    bool *keep = memory_zeroed(profile->samples.count, sizeof(*keep));
    for (uint32_t stack = PROFILE_EMPTY_STACK + 1; stack < profile->stacks.count; stack++) {
        const struct profile_location *location = profile_stack_location(profile, stack);
        flags[stack] = flags[profile->stacks.items[stack].parent];
        for (size_t index = 0; index < location->frame_count; index++) {
            uint32_t function = location->frames[index].function;
            flags[stack] |= (focused[function] ? FOCUSED : 0) | (ignored[function] ? IGNORED : 0);
        }
    }
    for (size_t index = 0; index < profile->samples.count; index++) {
        keep[index] = flags[profile->samples.items[index].stack] == wanted;
    }
    prune_profile(profile, keep);
    free(keep);
    free(flags);
}

bool filter_by_function(struct profile *profile, const struct profile_filter *filter) {
    bool *focused = memory_zeroed(profile->functions.count, sizeof(*focused));
    bool *ignored = memory_zeroed(profile->functions.count, sizeof(*ignored));
    bool valid = true;
    for (size_t index = 0; index < filter->focus.count && valid; index++) {
        valid =
            filter_match_functions(profile, filter, "--focus", filter->focus.items[index], focused);
    }
    for (size_t index = 0; index < filter->ignore.count && valid; index++) {
        valid = filter_match_functions(profile, filter, "--ignore", filter->ignore.items[index],
                                       ignored);
    }
    if (valid && filter_needs_names(filter)) {
        keep_flagged(profile, focused, ignored, filter->focus.count > 0 ? FOCUSED : 0);
    }
    free(ignored);
    free(focused);
    return valid;
}
