#include "tools/reader/event_choice.h"

#include <stdlib.h>
#include <string.h>

#include "agent/shared/events.h"
#include "tools/base/message.h"

/* Takes the aliases and spellings that `record -e` takes. Returns the list's own name, or NULL. */
static const char *find_event(const struct string_list *events, const char *wanted) {
    struct event parsed;
    const char *canonical = event_parse(wanted, &parsed) ? parsed.name : wanted;
    const char *found = NULL;
    for (size_t index = 0; index < events->count; index++) {
        const char *name = events->items[index];
        if (strcmp(name, wanted) == 0) {
            return name;
        }
        found = found == NULL && strcasecmp(name, canonical) == 0 ? name : found;
    }
    return found;
}

static void list_events(struct profile *profile, const struct recording *recordings, size_t count) {
    profile->events.count = 0;
    for (const struct recording *next = recordings; next < recordings + count; next++) {
        for (size_t index = 0; index < next->events.count; index++) {
            event_list_add(&profile->events, next->events.items[index]);
        }
    }
}

/* The first file that says what it measured, and did not measure this; or NULL. */
static const struct recording *find_without(const char *event, const struct recording *recordings,
                                            size_t count) {
    for (const struct recording *next = recordings; next < recordings + count; next++) {
        if (next->events.count > 0 && !event_list_has(&next->events, event)) {
            return next;
        }
    }
    return NULL;
}

static const char *choose(const struct profile *profile, const struct load_options *options,
                          const struct recording *recordings, size_t count) {
    const struct string_list *events = &profile->events;
    if (options->event != NULL) {
        return find_event(events, options->event);
    }
    const char *preferred =
        options->preferred_event != NULL ? find_event(events, options->preferred_event) : NULL;
    for (size_t index = 0; preferred == NULL && index < events->count; index++) {
        if (find_without(events->items[index], recordings, count) == NULL) {
            preferred = events->items[index];
        }
    }
    return preferred != NULL || events->count == 0 ? preferred : events->items[0];
}

static bool explain_missing(const struct profile *profile, const char *wanted) {
    if (profile->events.count == 0) {
        return message_error("cannot choose the event %s: %s does not say what it measured", wanted,
                             profile->inputs.items[0]);
    }
    char *names = event_list_join(&profile->events, NULL);
    message_error("%s%s did not measure %s. --event can be: %s", profile->inputs.items[0],
                  profile->inputs.count > 1 ? " and the other files" : "", wanted, names);
    free(names);
    return false;
}

/* A whole file is not left out unless the user has said which event counts. */
static bool check_merge(struct builder *builder, const struct recording *recordings, size_t count) {
    const char *event = builder->profile->event;
    const struct recording *without = find_without(event, recordings, count);
    const struct recording *with = recordings;
    while (with < recordings + count && !event_list_has(&with->events, event)) {
        with++;
    }
    if (without == NULL || with == recordings + count) {
        return true;
    }
    if (builder->options->event == NULL) {
        return message_error("cannot merge different events: %s measured %s, and %s measured %s. "
                             "Read them one at a time, or choose with --event",
                             with->input.path, event, without->input.path,
                             without->events.items[0]);
    }
    if (builder->is_for_set) {
        builder_warn(builder, PROFILE_NOTE_READER,
                     "The %s profile leaves out %s, which did not measure that.", event,
                     without->input.path);
    }
    return true;
}

/* An imported file's own name for an event also chooses it, and that of its counts means --count.
 */
static const char *find_spelling(const char *wanted, const struct recording *recordings,
                                 size_t count, bool *is_counted) {
    for (const struct recording *next = recordings; next < recordings + count; next++) {
        for (size_t index = 0; index < next->imported.events.count; index++) {
            const struct import_event *event = &next->imported.events.items[index];
            bool counts = event->count_spelling != NULL && !strcmp(event->count_spelling, wanted);
            size_t length = strlen(wanted);
            if (counts || (strncmp(event->spelling, wanted, length) == 0 &&
                           strchr(":/", event->spelling[length]) != NULL)) {
                *is_counted |= counts;
                return event->name;
            }
        }
    }
    return NULL;
}

/* An imported file has the sums of a heap, of locks or of waits, but not what they were made of. */
static struct event_type imported_type(struct event_type type) {
    return (struct event_type){
        .name = type.name,
        .measure = type.measure,
        .counted = type.includes_sleep ? "samples" : type.counted,
        .second = type.second,
        .recorded_as = type.recorded_as,
    };
}

static void set_event(struct builder *builder, const char *event, bool is_counted) {
    struct profile *profile = builder->profile;
    profile->event = event;
    profile->event_type = event_type_find(event);
    if (profile->imported_from != NULL) {
        profile->event_type = imported_type(profile->event_type);
    }
    const char *recorded_as = profile->event_type.recorded_as;
    profile->recorded_event =
        recorded_as != NULL ? intern_string(&profile->strings, recorded_as) : event;
    profile->is_counted = is_counted && !profile->is_folded;
    profile_set_unit(profile, profile->is_folded ? &unit_count : &unit_nanoseconds);
    if (profile->is_counted) {
        const char *counted = profile->event_type.counted;
        char *measure = strncmp(counted, event, strlen(event)) == 0
                            ? memory_copy_string(counted)
                            : memory_format("%s %s", event, counted);
        profile->event_type.measure = intern_string(&profile->strings, measure);
        free(measure);
    }
}

bool event_choice_settle(struct builder *builder, const struct recording *recordings, size_t count,
                         bool may_grow) {
    struct profile *profile = builder->profile;
    const char *wanted = builder->options->event;
    list_events(profile, recordings, count);
    if (profile->event == NULL) {
        const char *event = choose(profile, builder->options, recordings, count);
        bool is_counted = builder->options->count;
        if (event == NULL && wanted != NULL) {
            event = find_spelling(wanted, recordings, count, &is_counted);
        }
        if (event == NULL && may_grow) {
            return true;
        }
        if (event == NULL && wanted != NULL) {
            return explain_missing(profile, wanted);
        }
        set_event(builder,
                  event != NULL ? event : intern_string(&profile->strings, EVENT_TYPE_UNKNOWN),
                  is_counted);
    }
    return check_merge(builder, recordings, count);
}

void event_choice_warn(struct builder *builder) {
    const struct profile *profile = builder->profile;
    if (builder->options->event != NULL || builder->is_for_set) {
        return;
    }
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        if (process->left_out) {
            builder_warn(builder, PROFILE_NOTE_READER,
                         "Processes that measured %s are left out, as the first one measured %s. "
                         "To see them, use --event %s.",
                         process->first_event, profile->event, process->first_event);
        }
    }
}
