#include "tools/cli/record_output.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "agent/recorder/claim_file.h"
#include "agent/shared/probe.h"
#include "agent/shared/string_buffer.h"
#include "tools/analysis/summary.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/cli/record_end.h"
#include "tools/reader/first_writer.h"
#include "tools/reader/load.h"
#include "tools/reader/pack.h"

enum { MOST_NOTES = 5 };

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

bool record_output_prepare(struct record_output *output, const struct settings *settings,
                           const struct session_names *names) {
    struct session *session = &output->session;
    output->fd = -1;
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

static uint64_t cpu_ns_of(const struct rusage *usage) {
    return (uint64_t)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * UNITS_NS_PER_SECOND +
           (uint64_t)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * UNITS_NS_PER_US;
}

static struct record_end describe_end(const struct child *child, const struct settings *settings) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t now_ns = (uint64_t)now.tv_sec * UNITS_NS_PER_SECOND + (uint64_t)now.tv_nsec;
    return (struct record_end){
        .pid = (uint64_t)child->pid,
        .killed_ns = child->was_killed ? now_ns : 0,
        .command = {.cpu_ns = cpu_ns_of(&child->usage),
                    .largest_kb = (uint64_t)child->usage.ru_maxrss,
                    .leaves_children = settings->leaves_own_environments},
    };
}

struct written_file {
    const char *path;
    struct first_writer writer; /* all 0 if not even that can be read */
    double modified;
};

/* The id of a run is the time of its start. */
static bool is_from_now(const struct session *session, struct written_file *file) {
    struct stat status;
    if (stat(file->path, &status) != 0 || status.st_size == 0 ||
        (uint64_t)status.st_mtime + 1 < session->start_ns / UNITS_NS_PER_SECOND)
        return false;
    file->modified = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
    return first_writer_find(file->path, &file->writer) ? file->writer.run >= session->start_ns
                                                        : status.st_ino == session->inode;
}

/* Lists the run's files, and adds the end to the command's last. Where the command itself is not
 * recorded, each child may have begun a run, and nothing tells those from the runs of others. */
static struct string_list close_run(const struct session *session, const glob_t *found,
                                    struct record_end *end) {
    ARRAY(struct written_file) recent = {0};
    uint64_t run = 0;
    for (size_t i = 0; i < found->gl_pathc; i++) {
        struct written_file file = {.path = found->gl_pathv[i]};
        if (is_from_now(session, &file)) {
            *ARRAY_APPEND(recent) = file;
            run = file.writer.pid == end->pid ? file.writer.run : run;
        }
    }
    struct string_list files = {0};
    struct written_file last = {0};
    bool is_one_run = true;
    for (size_t i = 0; i < recent.count; i++) {
        const struct written_file *file = &recent.items[i];
        if (run != 0 && file->writer.run != run)
            continue;
        *ARRAY_APPEND(files) = file->path;
        is_one_run &= run != 0 || file->writer.run == recent.items[0].writer.run;
        if (file->modified >= last.modified &&
            (run == 0 || file->writer.pid == end->pid || !session_has_file_per_process(session)))
            last = *file;
    }
    end->command.run = last.writer.run;
    end->command.files = files.count;
    if (last.writer.run != 0 && is_one_run)
        record_end_append(end, last.path, last.writer.version);
    free(recent.items);
    return files;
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

/* The agent prints only the warnings of the first image. */
static void tell_later_warnings(const struct profile *profile, const struct summary *summary) {
    size_t count = 0;
    for (size_t i = 0; i < profile->notes.count; i++) {
        const struct profile_note *note = &profile->notes.items[i];
        if (note->source == PROFILE_NOTE_AGENT && note->is_warning &&
            note->process != PROFILE_NONE &&
            &profile->processes.items[note->process] != summary->first_process &&
            count++ < MOST_NOTES)
            message_error("%s: %s", profile->processes.items[note->process].name, note->text);
    }
    if (count > MOST_NOTES)
        message_error("`xagent info` shows %zu more.", count - MOST_NOTES);
}

static bool has_finding(const struct summary *summary, const char *text) {
    for (size_t i = 0; i < summary->findings.count; i++)
        if (strcmp(summary->findings.items[i].text, text) == 0)
            return true;
    return false;
}

/* A kill can cost wall time far more than it costs the first event, whose findings are `told`. */
static void tell_wall_warnings(const struct string_list *files, const char *event,
                               const struct summary *told) {
    struct profile profile;
    message_skip_repeats();
    if (!profile_load(&profile, files->items, files->count,
                      &(struct load_options){.event = event, .skip_symbols = true}))
        return;
    struct summary summary;
    summary_build(&summary, &profile, false);
    for (size_t i = 0; i < summary.findings.count; i++) {
        const struct summary_finding *finding = &summary.findings.items[i];
        if (finding->is_warning && !has_finding(told, finding->text))
            message_error("%s: %s", event, finding->text);
    }
    summary_free(&summary);
    profile_free(&profile);
}

static bool is_being_written(const struct string_list *files) {
    bool is_locked = false;
    for (size_t i = 0; i < files->count && !is_locked; i++) {
        int fd = open(files->items[i], O_RDONLY | O_CLOEXEC);
        is_locked = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        if (fd >= 0)
            close(fd);
    }
    return is_locked;
}

/* As after `pg_ctl start`. A helper process that ends when its parent does is given a moment. */
static bool goes_on(const struct string_list *files) {
    enum { TRIES = 20, PAUSE_US = 10000 };
    int tries = 0;
    for (; tries < TRIES && is_being_written(files); tries++)
        usleep(PAUSE_US);
    return tries == TRIES;
}

static void tell_findings(const struct string_list *files, const struct profile *profile,
                          const struct summary *summary) {
    bool has_several = profile->events.count > 1;
    for (size_t i = 0; i < summary->findings.count; i++) {
        const struct summary_finding *finding = &summary->findings.items[i];
        if (finding->is_warning || summary->is_hardware_event)
            message_error("%s%s%s", has_several ? profile->event : "", has_several ? ": " : "",
                          finding->text);
    }
    for (size_t i = 1; i < profile->events.count && summary->unfinished_images > 0; i++)
        if (event_type_find(profile->events.items[i]).includes_sleep)
            tell_wall_warnings(files, profile->events.items[i], summary);
}

static void sum_up(const struct string_list *files, const char *name, bool is_running) {
    struct profile profile;
    if (!profile_load(&profile, files->items, files->count,
                      &(struct load_options){.skip_symbols = true}))
        return;
    struct summary summary;
    summary_build(&summary, &profile, false);
    tell_later_warnings(&profile, &summary);
    if (is_running)
        message_error("the command left processes running, and the recording goes on until they "
                      "end or you run `xagent stop %s`",
                      files->items[0]);
    else
        tell_findings(files, &profile, &summary);
    char *samples = describe_samples(&profile, &summary);
    const char *advice = profile.events.count > 1 ? "; see `xagent report`, and its --event"
                                                  : "; see `xagent report`";
    message_error("%s in %s%s%s", samples, name, is_running ? " so far" : "",
                  summary.samples_of_all_events > 0 ? advice : "");
    free(samples);
    summary_free(&summary);
    profile_free(&profile);
}

enum record_result record_output_close(struct record_output *output, const struct child *child,
                                       const struct settings *settings) {
    struct stat status;
    struct record_end end = describe_end(child, settings);
    bool is_open = output->fd >= 0 && fstat(output->fd, &status) == 0;
    if (is_open && !S_ISREG(status.st_mode))
        return RECORD_DONE; /* /dev/null */
    if (is_open && status.st_nlink == 0) {
        message_error(
            "%s was deleted while the command ran; put it out of the command's way with -o",
            output->path);
        return RECORD_FAILED;
    }
    if (output->fd >= 0)
        close(output->fd);
    describe_files(&output->session, settings_rotate(settings), output->pattern,
                   sizeof output->pattern);
    glob(output->pattern, 0, NULL, &output->found);
    output->files = close_run(&output->session, &output->found, &end);
    output->goes_on = goes_on(&output->files);
    if (output->files.count == 0 && output->fd >= 0)
        unlink(output->path);
    return output->files.count > 0 ? RECORD_DONE : RECORD_NOTHING;
}

bool record_output_finish(struct record_output *output, const struct settings *settings,
                          enum record_names names, bool sums_up) {
    const struct string_list *files = &output->files;
    bool packs = names == RECORD_NAMES_ALL;
    bool is_quiet = settings->log_level == LOG_LEVEL_QUIET;
    bool is_done = true;
    for (size_t i = 0; packs && i < files->count; i++)
        is_done &= pack_recording(files->items[i], NULL, &(struct load_options){0});
    is_done &= record_jit_finish(&output->jit, files, packs && is_done, is_quiet);
    if (names == RECORD_NAMES_OWN)
        record_names_keep_own(files, is_quiet);
    if (files->count > 0 && sums_up && !is_quiet)
        sum_up(files, relative_to_here(files->count == 1 ? files->items[0] : output->pattern),
               output->goes_on);
    free(output->files.items);
    globfree(&output->found);
    return is_done;
}
