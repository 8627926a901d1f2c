#include "tools/cli/record_output.h"

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/recorder/claim_file.h"
#include "agent/shared/probe.h"
#include "agent/shared/string_buffer.h"
#include "tools/analysis/summary.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/reader/load.h"
#include "tools/reader/pack.h"

static bool refuse(const char *path, int error) {
    return message_error("cannot write %s: %s. Choose another file with -o (XAGENT_OUTPUT).", path,
                         string_of_error(error));
}

static bool leave_files_to_agent(struct record_output *output) {
    char folder[PATH_MAX];
    memcpy(folder, output->path, sizeof folder);
    if (access(dirname(folder), W_OK | X_OK) != 0)
        return refuse(output->path, errno);
    snprintf(output->variable, sizeof output->variable, "XAGENT_OUTPUT=%s",
             output->session.pattern);
    return true;
}

static uint64_t children_cpu_ns(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * UNITS_NS_PER_SECOND +
           (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * UNITS_NS_PER_US;
}

bool record_output_prepare(struct record_output *output, const struct settings *settings,
                           const struct session_names *names) {
    struct session *session = &output->session;
    output->fd = -1;
    output->earlier_children_ns = children_cpu_ns();
    if (!session_init(session, settings, names) || !session_path(session, names, output->path))
        return refuse("the recording", ENAMETOOLONG);
    if (session_has_file_per_process(session) || settings_rotate(settings))
        return leave_files_to_agent(output);

    char head[sizeof FORMAT_FRAME_MAGIC];
    struct stat existing;
    if (lstat(output->path, &existing) == 0 && S_ISREG(existing.st_mode) &&
        probe_read_line(output->path, head, sizeof head) && strcmp(head, FORMAT_FRAME_MAGIC) != 0)
        message_warning("%s is no recording; it is renamed to end in .old", output->path);
    size_t wanted_length = strlen(output->path);
    struct stat status;
    output->fd = claim_file(output->path, settings->file_mode, names->pid);
    if (output->fd < 0 || fstat(output->fd, &status) != 0)
        return refuse(output->path, output->fd < 0 ? -output->fd : errno);
    if (strlen(output->path) != wanted_length)
        message_warning("that file is still being written, or belongs to someone else; this "
                        "recording is %s",
                        output->path);
    session_set_path(session, output->path);
    session->device = status.st_dev;
    session->inode = status.st_ino;
    session_format(session, &session->handover, output->variable);
    return true;
}

/* A pattern for glob that covers each process's file, and each piece. */
static void describe_files(const struct session *session, bool rotates, char *out, size_t size) {
    struct string_buffer glob = string_in(out, size);
    const char *end = session->pattern + strlen(session->pattern);
    if (rotates && text_ends_with(session->pattern, ".xag"))
        end -= strlen(".xag");
    for (const char *next = session->pattern; next < end; next++) {
        if (*next == '%' && *++next != '%') {
            string_add(&glob, *next == 'p' ? "[0-9]*" : "*");
            continue;
        }
        string_add(&glob, strchr("*?[\\", *next) != NULL ? "\\" : "");
        string_add_bytes(&glob, next, 1);
    }
    string_add(&glob, rotates ? ".[0-9]*.xag" : "");
}

static void keep_if_written(const struct session *session, const char *path,
                            struct string_list *files) {
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > 0 &&
        (uint64_t)status.st_mtime + 1 >= session->start_ns / UNITS_NS_PER_SECOND)
        *ARRAY_APPEND(*files) = path;
}

static const char *relative_to_here(const char *path) {
    char here[PATH_MAX];
    size_t length = getcwd(here, sizeof here) != NULL ? strlen(here) : 0;
    return length > 0 && strncmp(path, here, length) == 0 && path[length] == '/' ? path + length + 1
                                                                                 : path;
}

/* "812 samples", or "812 samples of cpu and 95 of page-faults". The caller frees it. */
static char *describe_samples(const struct profile *profile, const struct summary *summary) {
    size_t count = profile->event_totals.count;
    char *text = memory_format("%s sample%s%s%s", units_count(summary->recorded_samples).text,
                               text_plural(summary->recorded_samples), count > 1 ? " of " : "",
                               count > 1 ? profile->event : "");
    for (size_t i = 1, listed = 1; i < profile->events.count; i++) {
        if (event_type_find(profile->events.items[i]).recorded_as != NULL)
            continue;
        struct profile_event_total total = profile_event_total(profile, profile->events.items[i]);
        char *longer = memory_format("%s%s%s of %s", text, ++listed < count ? ", " : " and ",
                                     units_count(total.samples).text, total.name);
        free(text);
        text = longer;
    }
    return text;
}

static void sum_up(const struct string_list *files, const char *name, uint64_t command_cpu_ns) {
    struct profile profile;
    if (!profile_load(&profile, files->items, files->count,
                      &(struct load_options){.skip_symbols = true}))
        return;
    profile.command_cpu_ns = command_cpu_ns;
    struct summary summary;
    summary_build(&summary, &profile, false);
    for (size_t i = 0; i < summary.findings.count; i++) {
        const struct summary_finding *finding = &summary.findings.items[i];
        if (finding->is_warning || summary.is_hardware_event)
            message_error("%s%s%s", profile.events.count > 1 ? profile.event : "",
                          profile.events.count > 1 ? ": " : "", finding->text);
    }
    char *samples = describe_samples(&profile, &summary);
    const char *advice = profile.events.count > 1 ? "; see `xagent report`, and its --event"
                                                  : "; see `xagent report`";
    message_error("%s in %s%s", samples, name, summary.samples_of_all_events > 0 ? advice : "");
    free(samples);
    summary_free(&summary);
    profile_free(&profile);
}

enum record_result record_output_finish(struct record_output *output,
                                        const struct settings *settings, bool packs) {
    struct stat status;
    uint64_t command_cpu_ns = children_cpu_ns() - output->earlier_children_ns;
    bool is_open = output->fd >= 0 && fstat(output->fd, &status) == 0;
    if (is_open && !S_ISREG(status.st_mode))
        return RECORD_DONE; /* /dev/null */
    if (is_open && status.st_nlink == 0) {
        message_error(
            "%s was deleted while the command ran; put it out of the command's way with -o",
            output->path);
        return RECORD_FAILED;
    }
    if (is_open && flock(output->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
        settings->log_level != LOG_LEVEL_QUIET)
        message_warning("the command left processes running, which go on writing the recording");
    if (output->fd >= 0)
        close(output->fd);
    char pattern[2 * PATH_MAX];
    describe_files(&output->session, settings_rotate(settings), pattern, sizeof pattern);
    glob_t found = {0};
    struct string_list files = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        keep_if_written(&output->session, found.gl_pathv[i], &files);

    enum record_result result = files.count > 0 ? RECORD_DONE : RECORD_NOTHING;
    if (files.count == 0 && output->fd >= 0)
        unlink(output->path);
    for (size_t i = 0; packs && i < files.count; i++)
        if (!pack_recording(files.items[i], NULL, &(struct load_options){0}))
            result = RECORD_FAILED;
    if (files.count > 0 && settings->log_level != LOG_LEVEL_QUIET)
        sum_up(&files, relative_to_here(files.count == 1 ? files.items[0] : pattern),
               command_cpu_ns);
    free(files.items);
    globfree(&found);
    return result;
}
