#include "tools/reader/imports.h"

#include "tools/base/message.h"
#include "tools/reader/perf_script.h"
#include "tools/reader/pprof.h"

static bool survey_file(struct import *import, struct recording *file) {
    struct import_survey *survey = &file->imported;
    bool good = input_take_up(&file->input) &&
                (file->input.kind == INPUT_PPROF ? pprof_survey : perf_script_survey)(
                    import, &file->input, survey);
    input_put_aside(&file->input);
    if (!good) {
        return false;
    }
    event_list_add(&file->events, survey->events.items[survey->default_event].name);
    for (size_t index = 0; index < survey->events.count; index++) {
        event_list_add(&file->events, survey->events.items[index].name);
    }
    const struct profile_filter *filter = &import->builder->options->filter;
    return survey->has_times || (filter->from_ns == 0 && filter->until_ns == 0) ||
           message_error("the samples of %s have no times", file->input.path);
}

bool imports_survey(struct builder *builder, struct recording *files, size_t count) {
    struct import import = {.builder = builder};
    bool good = true;
    for (struct recording *file = files; file < files + count && good; file++) {
        good = file->events.count > 0 || survey_file(&import, file);
    }
    import_free(&import);
    return good;
}

static bool settle_unit(struct import *import, const struct recording *files, size_t count) {
    struct profile *profile = import->builder->profile;
    const struct recording *first = NULL;
    for (const struct recording *file = files; file < files + count; file++) {
        const struct import_event *event = import_chosen_event(import, &file->imported);
        if (event == NULL) {
            builder_warn(import->builder, PROFILE_NOTE_READER,
                         "The %s profile leaves out %s, which did not measure that.",
                         profile->event, file->input.path);
        } else if (first == NULL) {
            first = file;
            profile_set_unit(profile, event->unit);
        } else if (event->unit != profile->recorded_unit) {
            return message_error("cannot merge %s with %s: one has %s in %s, and the other in %s",
                                 first->input.path, file->input.path, profile->event,
                                 profile->recorded_unit->name, event->unit->name);
        }
    }
    return true;
}

static void settle_start(struct import *import, const struct recording *files, size_t count) {
    import->has_times = true;
    import->start_ns = UINT64_MAX;
    for (const struct recording *file = files; file < files + count; file++) {
        const struct import_survey *survey = &file->imported;
        import->has_times &= survey->has_times;
        if ((survey->has_times || survey->start_ns > 0) && survey->start_ns < import->start_ns) {
            import->start_ns = survey->start_ns;
        }
    }
    /* perf's times count from a boot, and so give no date. */
    if (files->input.kind == INPUT_PPROF && import->start_ns != UINT64_MAX) {
        import->builder->profile->start_real_ns = import->start_ns;
    }
}

bool imports_read(struct builder *builder, struct recording *files, size_t count) {
    struct import import = {.builder = builder};
    settle_start(&import, files, count);
    bool good = settle_unit(&import, files, count);
    for (struct recording *file = files; file < files + count && good; file++) {
        good = input_take_up(&file->input) &&
               (file->input.kind == INPUT_PPROF ? pprof_read : perf_script_read)(
                   &import, &file->input, &file->imported);
        input_put_aside(&file->input);
    }
    import_free(&import);
    return good;
}
