#include "tools/push/push.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/cli/commands.h"
#include "tools/cli/push.h"
#include "tools/cli/reading.h"
#include "tools/push/otlp_receiver.h"
#include "tools/push/pyroscope.h"
#include "tools/reader/input.h"

#define INGEST_PATH "/ingest"
#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

/* A series has 30 labels, which must also hold the program's 16, ours and the server's own. */
enum { MOST_LABELS = 6, LONGEST_VALUE = 2048 };
enum { MOST_RETRIES = 1000000, MOST_LABEL_SETS = 1000000 };

enum { DEFAULT_TIMEOUT_SECONDS = 30, DEFAULT_LABEL_SETS = 200 };

struct request {
    const char *url;
    const char *otlp_url;
    const char *service;
    const char *timeout;
    const char *retries;
    const char *label_sets;
    struct string_list labels;
    struct http_options http;
};

/* A wrong URL is never repeated, as it may hold a secret. */
static void check_url(const char *url) {
    if (strncasecmp(url, "http://", strlen("http://")) != 0 &&
        strncasecmp(url, "https://", strlen("https://")) != 0) {
        cli_usage_error("--url must start with http:// or https://");
    }
    if (strchr(url, '@') != NULL) {
        cli_usage_error("--url must hold no credentials, as every user can see a command line. "
                        "Use XAGENT_PUSH_USER and XAGENT_PUSH_PASSWORD");
    }
    if (strpbrk(url, "?#") != NULL) {
        cli_usage_error("--url takes the server's address alone, without ? or #");
    }
}

/* There are no such options, but people try them, and "unknown option" would not say why. */
static void refuse_secrets(int argc, char **argv) {
    static const char *const options[] = {"--token=", "--password="};
    for (int word = 1; word < argc; word++) {
        for (size_t index = 0; index < COUNT_OF(options); index++) {
            if (strncmp(argv[word], options[index], strlen(options[index])) == 0) {
                message_error("every user can see a command line, so it takes no secret. Use "
                              "--token-file or --password-file, or the environment");
                exit(STATUS_USAGE);
            }
        }
    }
}

static void check_value(const char *what, const char *value) {
    char *clean = text_clean(value, strlen(value));
    bool is_plain = strcmp(clean, value) == 0;
    free(clean);
    if (!is_plain || *value == '\0' || strlen(value) > LONGEST_VALUE || strpbrk(value, "{},=")) {
        cli_usage_error("%s takes plain text of 1 to %d bytes without { } , or =, not '%s'", what,
                        LONGEST_VALUE, value);
    }
}

static void check_labels(const struct string_list *labels) {
    if (labels->count > MOST_LABELS) {
        cli_usage_error("--label can be given at most %d times", MOST_LABELS);
    }
    for (size_t index = 0; index < labels->count; index++) {
        const char *label = labels->items[index];
        size_t key_size = strspn(label, KEY_CHARACTERS);
        if (!isalpha((unsigned char)label[0]) || label[key_size] != '=') {
            cli_usage_error(
                "--label takes KEY=VALUE, with a KEY of letters, digits and _, not '%s'", label);
        }
        check_value("the value of a --label", label + key_size + 1);
    }
}

static void check_destination(const struct request *request) {
    if (request->url != NULL && request->otlp_url != NULL) {
        cli_usage_error("give either --url, for Pyroscope, or --otlp, for OpenTelemetry");
    }
    if (request->url == NULL) {
        if (request->otlp_url == NULL && !otlp_settings_have_endpoint()) {
            cli_usage_error("push needs --url and --service for Pyroscope, or else --otlp or "
                            "OTEL_EXPORTER_OTLP_ENDPOINT for OpenTelemetry");
        }
        if (request->label_sets != NULL) {
            cli_usage_error("--label-sets is only for Pyroscope; OTLP carries every label");
        }
        return;
    }
    if (request->service == NULL) {
        cli_usage_error("push needs --url and --service");
    }
    check_url(request->url);
    check_value("--service", request->service);
    check_labels(&request->labels);
}

static void check_request(struct request *request, struct push_options *options) {
    check_destination(request);
    options->most_retries = (uint64_t)cli_number("--retries", request->retries, 0, MOST_RETRIES);
    if (request->http.tenant != NULL) {
        check_value("--tenant", request->http.tenant);
    }
    uint64_t timeout_ns = 0;
    if (request->timeout != NULL && (!units_parse_duration(request->timeout, &timeout_ns) ||
                                     timeout_ns < UNITS_NS_PER_SECOND / 100)) {
        cli_usage_error("--timeout takes a time of 10ms or more, not '%s'", request->timeout);
    }
    request->http.timeout_seconds = (double)timeout_ns / UNITS_NS_PER_SECOND;
    if (options->watch && !input_is_folder(options->path)) {
        cli_usage_error("--watch follows a folder, and %s is not one", options->path);
    }
}

static char *make_ingest_url(const char *url) {
    size_t size = strlen(url);
    while (url[size - 1] == '/') {
        size--;
    }
    char *base = memory_format("%.*s", (int)size, url);
    bool has_path = strchr(strchr(url, '/') + 2, '/') != NULL && text_ends_with(base, INGEST_PATH);
    char *ingest_url = memory_format("%s%s", base, has_path ? "" : INGEST_PATH);
    free(base);
    return ingest_url;
}

static bool push_to_pyroscope(struct request *request, struct pyroscope *server,
                              const struct push_options *options) {
    if (request->timeout == NULL) {
        request->http.timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
    }
    server->series_limit.most_sets =
        request->label_sets == NULL
            ? DEFAULT_LABEL_SETS
            : (size_t)cli_number("--label-sets", request->label_sets, 1, MOST_LABEL_SETS);
    if (!credentials_read(&server->credentials, &server->credential_sources) ||
        (server->http = http_open(&request->http)) == NULL) {
        return false;
    }
    char *ingest_url = make_ingest_url(request->url);
    char *series = pyroscope_series(request->service, &request->labels);
    server->ingest_url = ingest_url;
    server->series = series;
    const char *tenant = request->http.tenant != NULL ? request->http.tenant : "";
    char *identity = memory_format("%s\n%s\n%s", ingest_url, tenant, request->service);
    bool done = push_run(pyroscope_destination(server, identity), options);
    free(identity);
    http_close(server->http);
    series_limit_free(&server->series_limit);
    free(series);
    free(ingest_url);
    return done;
}

static bool push_to_otlp(const struct request *request, const struct pyroscope *server,
                         const struct push_options *options) {
    struct otlp_flags flags = {
        .url = request->otlp_url,
        .service = request->service,
        .default_service =
            options->supervisor != NULL ? options->supervisor->default_service : NULL,
        .labels = request->labels,
        .http = request->http,
        .credential_sources = server->credential_sources,
        .with_thread_names = server->with_thread_names,
        .with_commands = server->with_commands,
    };
    return otlp_receiver_push(&flags, options);
}

int command_push_supervised(int argc, char **argv, const struct push_supervisor *supervisor) {
    struct request request = {.retries = "5"};
    struct push_options options = {.supervisor = supervisor};
    struct pyroscope server = {0};
    bool counts = false;
    const struct cli_option table[] = {
        {"url", "URL", "a Pyroscope server, such as http://pyroscope:4040", .value = &request.url},
        {"otlp", "URL", "or an OTLP receiver, such as http://collector:4318",
         .value = &request.otlp_url},
        {"service", "NAME", "the name to file the profiles under", .value = &request.service},
        {"watch", NULL, "follow the folder until SIGINT or SIGTERM", .flag = &options.watch},
        {"state", "FILE", "notes what was sent; default: DIR/.xagent-push",
         .value = &options.state_path},
        {"event", "EVENT", "send only this profile; default: all", 'e',
         .value = &options.loading.event},
        {"count", NULL, "changes nothing: counts of samples are always sent too", .flag = &counts},
        {"label", "KEY=VALUE", "add this label to every profile", .list = &request.labels},
        {"label-sets", "COUNT", "the most distinct sets of labels; default: 200",
         .value = &request.label_sets},
        {"thread-names", NULL, "label samples with their thread's name",
         .flag = &server.with_thread_names},
        {"arguments", NULL, "label samples with their command line or title",
         .flag = &server.with_commands},
        {"tenant", "ID", "send this as X-Scope-OrgID", .value = &request.http.tenant},
        {"token-file", "FILE", "a bearer token; default: XAGENT_PUSH_TOKEN",
         .value = &server.credential_sources.token_file},
        {"user", "NAME", "for basic authentication; default: XAGENT_PUSH_USER",
         .value = &server.credential_sources.user},
        {"password-file", "FILE", "its password; default: XAGENT_PUSH_PASSWORD",
         .value = &server.credential_sources.password_file},
        {"ca-file", "FILE", "trust these certificates; default: SSL_CERT_FILE",
         .value = &request.http.ca_file},
        {"timeout", "TIME", "for one upload; default: 30s, or 10s for OTLP",
         .value = &request.timeout},
        {"retries", "COUNT", "of one upload; default: 5", .value = &request.retries},
        {"debug-dir", "DIR", "also look for debug files here", .list = &options.loading.debug_dirs},
        {"sysroot", "DIR", "find the recorded files under this root",
         .value = &options.loading.sysroot},
        {0},
    };
    const struct cli_usage usage = {
        .operands = "--url|--otlp URL --service NAME FILE|DIR",
        .examples = "  xagent push --url http://localhost:4040 --service shop --watch profiles/\n"
                    "  xagent push --otlp http://localhost:4318 --service shop app.xag\n",
        .description =
            "Names the code in finished recordings, and sends them to Grafana "
            "Pyroscope or an OpenTelemetry receiver. Unless --url is given, the usual OTEL_ "
            "variables apply. What was accepted is not sent again, and nothing is deleted.",
        .options = table,
        .least_operands = 1,
        .most_operands = 1,
    };
    refuse_secrets(argc, argv);
    options.path = cli_parse(argc, argv, &usage).items[0];
    if (request.service == NULL && request.url != NULL && supervisor != NULL) {
        request.service = supervisor->default_service;
    }
    check_request(&request, &options);
    bool done = cli_reading_check_folders(&options.loading) &&
                (request.url != NULL ? push_to_pyroscope(&request, &server, &options)
                                     : push_to_otlp(&request, &server, &options));
    credentials_free(&server.credentials);
    free(request.labels.items);
    free(options.loading.debug_dirs.items);
    return done ? STATUS_DONE : STATUS_FAILED;
}

int command_push(int argc, char **argv) {
    return command_push_supervised(argc, argv, NULL);
}
