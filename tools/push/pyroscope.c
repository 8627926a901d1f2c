#include "tools/push/pyroscope.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/base/units.h"
#include "tools/export/pprof.h"
#include "tools/push/stop.h"

/* The server takes 4 MiB, but its rate limit, which counts bytes before compression, never lets
 * more than a burst of 2 MB through. Half of that leaves room for other senders. */
enum { MOST_BYTES = 1 << 20, BYTES_A_SECOND = 4000000, MOST_SAMPLES = 16000, MOST_DEPTH = 1000 };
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

/* Lowers the number of samples until they fit. */
static void encode_part(struct protobuf *body, const struct profile *profile,
                        struct pprof_options *options) {
    while (true) {
        body->bytes.count = 0;
        pprof_encode(body, profile, *options);
        if (body->bytes.count <= MOST_BYTES || options->sample_count == 1) {
            return;
        }
        double fraction = SHRINK_MARGIN * MOST_BYTES / (double)body->bytes.count;
        options->sample_count = MAX((size_t)((double)options->sample_count * fraction), 1);
    }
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
    }
    return outcome;
}
