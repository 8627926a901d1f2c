#include "tools/push/pyroscope.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/export/pprof.h"
#include "tools/push/stop.h"

/* The server takes 4 MiB, but its rate limit, which counts bytes before compression, never lets
 * more than a burst of 2 MB through. Half of that leaves room for other senders. */
enum { MOST_BYTES = 1 << 20, BYTES_A_SECOND = 4000000, MOST_SAMPLES = 16000, MOST_DEPTH = 1000 };
enum { LEAST_DEPTH = 2 }; /* the innermost location and [truncated] */
enum { LONGEST_BACKOFF_SECONDS = 60, LONGEST_ASKED_SECONDS = 600, NS_PER_MS = 1000000 };
#define FIRST_BACKOFF_SECONDS 0.5
#define SHRINK_MARGIN 0.9

static char *make_url(const struct pyroscope *server, const struct profile *profile) {
    char *name = memory_zeroed(strlen(server->series) + 1, strlen("%ff"));
    char *end = name;
    for (const unsigned char *next = (const unsigned char *)server->series; *next != 0; next++) {
        end += sprintf(end, isalnum(*next) || strchr("-._", *next) ? "%c" : "%%%02X", *next);
    }
    char *url =
        memory_format("%s?name=%s&format=pprof&spyName=xagent&from=%" PRIu64 "&until=%" PRIu64,
                      server->ingest_url, name,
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

/* From 1 to 1.5, so that a fleet that failed together does not come back together. */
static double jitter(void) {
    static uint64_t draws;
    return 1 + (double)map_hash(draws++, (uint64_t)getpid()) / (double)UINT64_MAX / 2;
}

static enum http_outcome post(struct pyroscope *server, const char *url, const char *path,
                              const struct protobuf *body) {
    double backoff = FIRST_BACKOFF_SECONDS;
    for (uint64_t retries = 0;; retries++) {
        credentials_renew(&server->credentials, &server->credential_sources);
        struct http_answer answer = http_post(server->http, url, &server->credentials,
                                              body->bytes.items, body->bytes.count);
        if (answer.outcome == HTTP_ACCEPTED) {
            return HTTP_ACCEPTED;
        }
        if (answer.outcome == HTTP_REFUSED || retries == server->most_retries ||
            stop_is_requested()) {
            message_error("%s was not accepted: %s. It is kept, and the next push tries it again",
                          path, answer.reason);
            return answer.outcome;
        }
        double asked = MIN(answer.retry_after_seconds, LONGEST_ASKED_SECONDS);
        double seconds = MAX(asked, backoff) * jitter();
        message_warning("cannot send %s: %s. Trying again in %.1f s", path, answer.reason, seconds);
        if (!stop_sleep(seconds)) {
            message_error("stopped before %s was sent; the next push tries it again", path);
            return HTTP_TRY_AGAIN;
        }
        backoff = MIN(backoff * 2, LONGEST_BACKOFF_SECONDS);
    }
}

enum http_outcome pyroscope_send_part(struct pyroscope *server, const struct profile *profile,
                                      uint64_t part, uint64_t *next) {
    struct pprof_options options = {
        .first_sample = *next,
        .sample_count = MIN(profile->samples.count - *next, (size_t)MOST_SAMPLES),
        .for_server = true,
        .without_thread_names = !server->with_thread_names,
        .with_commands = server->with_commands,
        .most_depth = MOST_DEPTH,
        /* A store may take two profiles of one series and one time for copies of each other. */
        .delay_ns = part * NS_PER_MS,
    };
    stop_sleep(server->pause_seconds);
    struct protobuf body = {0};
    encode_part(&body, profile, &options);
    double pause = (double)body.bytes.count / BYTES_A_SECOND;
    protobuf_gzip(&body);
    char *url = make_url(server, profile);
    enum http_outcome outcome = post(server, url, profile->inputs.items[0], &body);
    free(url);
    protobuf_free(&body);
    if (outcome == HTTP_ACCEPTED) {
        *next += options.sample_count;
        server->pause_seconds = pause;
        count_losses(&server->losses, profile, &options);
    }
    return outcome;
}

void pyroscope_warn_of_losses(struct pyroscope *server, const char *path) {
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
