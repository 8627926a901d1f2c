#include "tools/push/pyroscope.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/push/stop.h"

/* The server takes 4 MiB, but its rate limit, which counts bytes before compression, never lets
 * more than a burst of 2 MB through. Half of that leaves room for other senders. */
enum { MOST_BYTES = 1 << 20, BYTES_A_SECOND = 4000000, MOST_SAMPLES = 16000, MOST_DEPTH = 1000 };
enum { LEAST_DEPTH = 2 }; /* the innermost location and [truncated] */
#define SHRINK_MARGIN 0.9

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-"
#define BOUNDARY "xagent-6f1d0c9be3a74852b7c41a90d5e8f326"

/* Go has the same two types in its mutex profile, which blames holders, and in its block profile,
 * which has waiters. The server takes them for the first, unless a form names them so. */
#define WAITER_TYPES                                                                  \
    "{\"contentions\":{\"display-name\":\"block_count\",\"units\":\"lock_samples\"}," \
    "\"delay\":{\"display-name\":\"block_duration\",\"units\":\"lock_nanoseconds\"}}"
#define FORM_FILE(name)                                                                     \
    "--" BOUNDARY "\r\nContent-Disposition: form-data; name=\"" name "\"; filename=\"" name \
    "\"\r\n\r\n"

/* Before the brace only some characters pass, but a label's value may have any. */
char *pyroscope_series(const char *service, const struct string_list *labels) {
    bool is_plain = service[strspn(service, NAME_CHARACTERS)] == '\0';
    char *series = is_plain ? memory_format("%s{", service)
                            : memory_format("xagent{service_name=%s,", service);
    for (size_t index = 0; index < labels->count; index++) {
        char *longer = memory_format("%s%s,", series, labels->items[index]);
        free(series);
        series = longer;
    }
    char *last = &series[strlen(series) - 1];
    *last = *last == ',' ? '}' : '\0';
    return series;
}

static bool needs_form(const struct profile *window) {
    return window->event_type.is_lock && window->event_type.view != EVENT_VIEW_HOLDERS;
}

static void put_in_form(struct protobuf *body) {
    static const char head[] =
        FORM_FILE("sample_type_config") WAITER_TYPES "\r\n" FORM_FILE("profile");
    static const char tail[] = "\r\n--" BOUNDARY "--\r\n";
    size_t size = strlen(head) + body->bytes.count + strlen(tail);
    uint8_t *form = memory_zeroed(size, 1);
    uint8_t *end = mempcpy(form, head, strlen(head));
    memcpy(mempcpy(end, body->bytes.items, body->bytes.count), tail, sizeof(tail) - 1);
    protobuf_free(body);
    *body = (struct protobuf){{form, size, size}};
}

static char *make_url(const struct pyroscope *server, const struct profile *profile) {
    char *name = memory_zeroed(strlen(server->series) + 1, strlen("%ff"));
    char *end = name;
    for (const unsigned char *next = (const unsigned char *)server->series; *next != 0; next++) {
        end += sprintf(end, isalnum(*next) || strchr("-._", *next) ? "%c" : "%%%02X", *next);
    }
    char *url =
        memory_format("%s?name=%s%s&spyName=xagent&from=%" PRIu64 "&until=%" PRIu64,
                      server->ingest_url, name, needs_form(profile) ? "" : "&format=pprof",
                      (profile->start_real_ns + profile->first_ns) / UNITS_NS_PER_SECOND,
                      (profile->start_real_ns + profile->last_ns) / UNITS_NS_PER_SECOND + 1);
    free(name);
    return url;
}

static bool encode_fits(struct protobuf *body, const struct profile *profile,
                        struct pprof_options options) {
    body->bytes.count = 0;
    pprof_encode(body, profile, options);
    return body->bytes.count <= MOST_BYTES;
}

/* Less than `count`, by about as much as the body is too large. */
static size_t shrink(size_t count, const struct protobuf *body, size_t least) {
    double fraction = SHRINK_MARGIN * MOST_BYTES / (double)body->bytes.count;
    return MAX((size_t)((double)count * fraction), least);
}

static size_t depth_of(const struct profile *profile, size_t sample) {
    return profile->stacks.items[profile->samples.items[sample].stack].depth;
}

/* For one sample that is too large. Callers go before names are cut, so that the weight stays with
 * its function. One location with cut texts always fits. */
static void encode_shortened(struct protobuf *body, const struct profile *profile,
                             struct pprof_options *options) {
    struct pprof_options innermost = *options;
    innermost.most_depth = LEAST_DEPTH;
    options->cuts_texts = !encode_fits(body, profile, innermost);
    options->most_depth = MIN(options->most_depth, depth_of(profile, options->first_sample));
    while (!encode_fits(body, profile, *options) && options->most_depth > LEAST_DEPTH) {
        options->most_depth = shrink(options->most_depth, body, LEAST_DEPTH);
    }
}

/* Lowers the limits in `options` until the body fits. */
static void encode_part(struct protobuf *body, const struct profile *profile,
                        struct pprof_options *options) {
    while (!encode_fits(body, profile, *options)) {
        if (options->sample_count <= 1) {
            encode_shortened(body, profile, options);
            return;
        }
        options->sample_count = shrink(options->sample_count, body, 1);
    }
}

static void count_losses(struct pyroscope_losses *losses, const struct profile *profile,
                         const struct pprof_options *options) {
    for (size_t index = 0; index < options->sample_count; index++) {
        losses->callers += depth_of(profile, options->first_sample + index) > options->most_depth;
    }
    losses->texts += options->cuts_texts;
}

static void encode(struct destination *destination, struct upload *upload) {
    struct pyroscope *server = (struct pyroscope *)destination;
    const struct profile *window = upload->window;
    server->encoded = (struct pprof_options){
        .first_sample = upload->first_sample,
        .sample_count = MIN(window->samples.count - upload->first_sample, (size_t)MOST_SAMPLES),
        .for_server = true,
        .without_thread_names = !server->with_thread_names,
        .with_commands = server->with_commands,
        .left_out_labels = &server->series_limit.left_out,
        .most_depth = MOST_DEPTH,
        .delay_ns = upload->delay_ns,
    };
    series_limit_apply(&server->series_limit, window, &server->encoded);
    stop_sleep(server->pause_seconds);
    encode_part(&upload->body, window, &server->encoded);
    upload->sample_count = server->encoded.sample_count;
    server->pause_seconds = (double)upload->body.bytes.count / BYTES_A_SECOND;
    protobuf_gzip(&upload->body);
    if (needs_form(window)) {
        put_in_form(&upload->body);
    }
}

static struct http_answer post(struct destination *destination, const struct upload *upload) {
    struct pyroscope *server = (struct pyroscope *)destination;
    credentials_renew(&server->credentials, &server->credential_sources);
    char *url = make_url(server, upload->window);
    const char *type = needs_form(upload->window)
                           ? "Content-Type: multipart/form-data; boundary=" BOUNDARY
                           : "Content-Type: application/octet-stream";
    struct http_answer answer = http_post(server->http, url, &server->credentials, type,
                                          upload->body.bytes.items, upload->body.bytes.count);
    free(url);
    /* The server gives this status for its own failures too. */
    if (answer.status == HTTP_STATUS_UNPROCESSABLE &&
        strstr(http_reply(server->http), "invalid_argument") == NULL) {
        answer.outcome = HTTP_TRY_AGAIN;
    }
    if (answer.outcome == HTTP_ACCEPTED) {
        count_losses(&server->losses, upload->window, &server->encoded);
    }
    return answer;
}

static void warn_of_losses(struct destination *destination, const char *path) {
    struct pyroscope *server = (struct pyroscope *)destination;
    struct pyroscope_losses losses = server->losses;
    if (losses.callers > 0) {
        message_warning("%s: to fit the server's limits, the outer frames of %s stack%s were sent "
                        "as [truncated]. `xagent report` shows them all",
                        path, units_count(losses.callers).text, text_plural(losses.callers));
    }
    if (losses.texts > 0) {
        message_warning("%s: to fit the server's limits, the names and labels of %s stack%s were "
                        "cut at %d bytes. `xagent report` shows them whole",
                        path, units_count(losses.texts).text, text_plural(losses.texts),
                        PPROF_CUT_TEXT_SIZE);
    }
    server->losses = (struct pyroscope_losses){0};
}

struct destination *pyroscope_destination(struct pyroscope *server, const char *identity) {
    server->destination = (struct destination){
        .identity = identity, .encode = encode, .send = post, .warn_of_losses = warn_of_losses};
    return &server->destination;
}
