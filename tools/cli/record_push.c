#include "tools/cli/record_push.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "agent/shared/string_buffer.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/push/otlp_settings.h"

#define DEFAULT_ROTATE_TIME "15s"
#define LONGEST_WAIT_NS (86400 * UNITS_NS_PER_SECOND)
#define UPDATE_INTERVAL_NS (UNITS_NS_PER_SECOND / 2)
#define RESTART_INTERVAL_NS (15 * UNITS_NS_PER_SECOND)
#define WARNING_INTERVAL_NS (60 * UNITS_NS_PER_SECOND)

/* The command may need the same space, above all in /dev/shm. */
enum { DEFAULT_KEEP_BYTES = 64 << 20, LEAST_KEEP_BYTES = 64 << 10, SHARE_OF_FREE_SPACE = 4 };

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * UNITS_NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static const char *or_empty(const char *text) {
    return text != NULL ? text : "";
}

static void check_option(const char *option) {
    static const char *const own[] = {"url", "otlp", "service", "watch", "help", ""};
    const char *name = option + strspn(option, "-");
    size_t length = strcspn(name, "=");
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (length == strlen(own[i]) && strncmp(name, own[i], length) == 0)
            cli_usage_error("--push-option cannot pass '%s' on to `xagent push`", own[i]);
}

void record_push_check_flags(struct record_push *push) {
    const struct record_pusher *pusher = &push->pusher;
    if (!record_push_is_wanted(push)) {
        if (pusher->service != NULL || pusher->options.count > 0 || push->wait != NULL)
            cli_usage_error("--service, --push-option and --push-wait need --push URL");
        return;
    }
    if (pusher->url != NULL && pusher->otlp_url != NULL)
        cli_usage_error("give either --push, for Pyroscope, or --push-otlp, for OpenTelemetry");
    push->wait = push->wait != NULL ? push->wait : RECORD_PUSH_DEFAULT_WAIT;
    if (!units_parse_duration(push->wait, &push->wait_ns) || push->wait_ns > LONGEST_WAIT_NS)
        cli_usage_error("--push-wait takes a time of up to a day, such as 20s, not '%s'",
                        push->wait);
    for (size_t i = 0; i < pusher->options.count; i++)
        check_option(pusher->options.items[i]);
    const char *rotate_time = or_empty(getenv("XAGENT_ROTATE_TIME"));
    if (rotate_time[strspn(rotate_time, " \t\r\n")] == '\0')
        setenv("XAGENT_ROTATE_TIME", DEFAULT_ROTATE_TIME, 1);
}

/* In the characters that every server takes. */
static char *name_after(const char *program) {
    char *name = memory_copy_string(text_base_name(program));
    for (char *next = name; *next != '\0'; next++)
        if (!isalnum((unsigned char)*next) && strchr("_.-", *next) == NULL)
            *next = '_';
    return name;
}

/* All that decides where pieces are filed, so that no run sends those of another service. */
static char *describe_destination(const struct record_pusher *pusher) {
    char *tenant = otlp_settings_tenant_entry();
    char *text = memory_format(
        "%s\n%s\n%s\n%s\n%s\n%s", pusher->url != NULL ? pusher->url : pusher->otlp_url,
        pusher->service != NULL ? pusher->service : pusher->default_service,
        or_empty(getenv("OTEL_SERVICE_NAME")), or_empty(getenv("OTEL_RESOURCE_ATTRIBUTES")),
        or_empty(getenv("XAGENT_PUSH_USER")), tenant);
    free(tenant);
    for (size_t i = 0; i < pusher->options.count; i++) {
        char *longer = memory_format("%s\n%s", text, pusher->options.items[i]);
        free(text);
        text = longer;
    }
    return text;
}

static bool record_into_spool(struct record_push *push, struct settings *settings) {
    char *identity = describe_destination(&push->pusher);
    bool is_claimed = record_spool_claim(&push->spool, identity);
    free(identity);
    if (!is_claimed)
        return false;
    push->pusher.state_path = push->spool.state_path;
    struct string_buffer output = STRING_IN(settings->output);
    for (const char *next = push->spool.pieces; *next != '\0'; next++)
        string_add_bytes(&output, *next == '%' ? "%%" : next, *next == '%' ? 2 : 1);
    string_add(&output, "/piece.xag");
    setenv("XAGENT_OUTPUT", settings->output, 1);
    if (push->spool.is_for_any_user)
        setenv("XAGENT_MODE", "666", 0);
    return !output.is_cut || message_error("the path in TMPDIR is too long");
}

static void set_default_cap(const struct record_push *push, struct settings *settings) {
    struct statvfs space;
    settings->keep_bytes = DEFAULT_KEEP_BYTES;
    if (push->spool.folder != NULL && statvfs(push->spool.folder, &space) == 0) {
        uint64_t share = (uint64_t)space.f_bavail * space.f_frsize / SHARE_OF_FREE_SPACE;
        settings->keep_bytes = MIN(settings->keep_bytes, MAX(share, LEAST_KEEP_BYTES));
    }
    settings->keep_bytes = MAX(settings->keep_bytes, 2 * settings->rotate_bytes);
    char *bytes = memory_format("%" PRIu64, settings->keep_bytes);
    setenv("XAGENT_KEEP", bytes, 1);
    free(bytes);
}

bool record_push_prepare(struct record_push *push, struct settings *settings, const char *program) {
    push->pusher.default_service = push->program_name = name_after(program);
    push->pusher.rotate_ns = settings->rotate_ns;
    push->is_quiet = settings->log_level == LOG_LEVEL_QUIET;
    if (settings->rotate_ns == 0)
        return message_error("--push needs a --rotate-time (XAGENT_ROTATE_TIME) above 0");
    if (settings->output[0] == '\0' && !record_into_spool(push, settings))
        return false;
    if (settings->keep_bytes == 0)
        set_default_cap(push, settings);
    push->keep_bytes = settings->keep_bytes;
    return true;
}

static void tell_of_drops(struct record_push *push) {
    const struct record_ledger *ledger = &push->ledger;
    uint64_t count = ledger->dropped - push->drops_told;
    if (count == 0)
        return;
    message_warning("dropped %s unsent piece%s%s%s, to keep %s within %s (--keep); %s in all",
                    units_count(count).text, text_plural(count),
                    ledger->last_dropped_ns != 0 ? ", recorded up to " : "",
                    ledger->last_dropped_ns != 0 ? units_date(ledger->last_dropped_ns).text : "",
                    push->spool.folder != NULL ? "the spool" : "the recording",
                    units_bytes(push->keep_bytes).text, units_count(ledger->dropped).text);
    push->drops_told = ledger->dropped;
    push->next_warning_ns = now_ns() + WARNING_INTERVAL_NS;
}

static void update_ledger(struct record_push *push, bool deletes_sent_pieces) {
    record_ledger_update(&push->ledger, push->reports, push->pusher.pid != 0, deletes_sent_pieces);
    push->next_update_ns = now_ns() + UPDATE_INTERVAL_NS;
}

static void note_end(void *context, pid_t pid, int status) {
    struct record_push *push = context;
    if (pid != push->pusher.pid)
        return;
    push->pusher.pid = 0;
    if (WIFSIGNALED(status))
        message_warning("the process that sends the profiles was ended by signal %d (%s); it will "
                        "be started again",
                        WTERMSIG(status), strsignal(WTERMSIG(status)));
}

static void tend(void *context) {
    struct record_push *push = context;
    if (now_ns() < push->next_update_ns)
        return;
    update_ledger(push, push->spool.folder != NULL);
    if (now_ns() >= push->next_warning_ns)
        tell_of_drops(push);
    if (push->pusher.pid == 0 && now_ns() >= push->next_restart_ns) {
        push->next_restart_ns = now_ns() + RESTART_INTERVAL_NS;
        record_pusher_restart(&push->pusher);
    }
}

int record_push_start(struct record_push *push, const char *path, struct child *child) {
    int reports[2];
    if (pipe2(reports, O_CLOEXEC) != 0 || fcntl(reports[0], F_SETFL, O_NONBLOCK) != 0) {
        message_error("cannot make a pipe: %s", strerror(errno));
        return STATUS_FAILED;
    }
    signal(SIGPIPE, SIG_IGN); /* a message that nobody reads must not cost the exit status */
    record_ledger_open(&push->ledger, path, push->spool.folder != NULL);
    push->reports = reports[0];
    push->pusher.reports = reports[1];
    push->pusher.folder = push->spool.link != NULL ? push->spool.link : push->ledger.folder;
    push->pusher.ledger = &push->ledger;
    update_ledger(push, false);
    child->companion = (struct child_companion){push, tend, note_end};
    return record_pusher_start(&push->pusher, child->gate);
}

/* Another SIGTERM changes nothing, as the time is limited anyway; a person may cut it short. */
static bool wait_for_pusher(struct record_push *push, uint64_t deadline_ns) {
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGINT);
    sigaddset(&awaited, SIGQUIT);
    bool has_time = true;
    while (push->pusher.pid != 0 && waitpid(push->pusher.pid, NULL, has_time ? WNOHANG : 0) == 0) {
        uint64_t left_ns = deadline_ns - MIN(deadline_ns, now_ns());
        struct timespec pause = {0, (long)MIN(left_ns, UPDATE_INTERVAL_NS)};
        int number = sigtimedwait(&awaited, NULL, &pause);
        has_time = left_ns > 0 && number != SIGINT && number != SIGQUIT;
        if (!has_time)
            kill(push->pusher.pid, SIGKILL);
        else if (number < 0)
            update_ledger(push, false);
    }
    push->pusher.pid = 0;
    update_ledger(push, false);
    return has_time;
}

static void tell_outcome(const struct record_push *push, bool is_in_time) {
    const struct record_ledger *ledger = &push->ledger;
    const char *folder = push->spool.folder != NULL ? push->spool.folder : ledger->folder;
    if (ledger->waiting > 0)
        message_warning("%s piece%s could not be sent%s%s%s. The same command will try what is "
                        "left in %s",
                        units_count(ledger->waiting).text, text_plural(ledger->waiting),
                        is_in_time ? "" : " within ", is_in_time ? "" : push->wait,
                        is_in_time ? "" : " (--push-wait)", folder);
    if (push->recording_goes_on && getpid() != 1)
        message_warning("the command left processes running. What they record from now on is not "
                        "sent, and stays in %s; run a service in the foreground",
                        folder);
    if (ledger->sent > 0 && !push->is_quiet)
        message_note("sent %s piece%s", units_count(ledger->sent).text, text_plural(ledger->sent));
}

/* The watcher ends the upload under way and tries the rest once. What is left then gets a pusher
 * that begins with short pauses, as the watcher's may have grown far beyond the time. */
void record_push_finish(struct record_push *push, bool recording_goes_on) {
    uint64_t deadline_ns = now_ns() + push->wait_ns;
    push->recording_goes_on = recording_goes_on;
    if (push->pusher.pid != 0)
        kill(push->pusher.pid, SIGTERM);
    bool is_in_time = wait_for_pusher(push, deadline_ns);
    if (is_in_time && push->ledger.waiting > 0) {
        record_pusher_start_last(&push->pusher);
        is_in_time = wait_for_pusher(push, deadline_ns);
    }
    tell_of_drops(push);
    tell_outcome(push, is_in_time);
}

void record_push_close(struct record_push *push) {
    /* The folder of a run that never began is not looked at, and may hold an earlier run's. */
    bool is_needed =
        push->pusher.ledger == NULL ? push->spool.is_from_earlier_run : push->ledger.waiting > 0;
    record_spool_release(&push->spool, is_needed || (push->recording_goes_on && getpid() != 1));
    record_ledger_close(&push->ledger);
    free(push->program_name);
    free(push->pusher.options.items);
}
