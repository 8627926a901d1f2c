#include "tools/push/otlp_receiver.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/export/otlp.h"
#include "tools/push/otlp_reply.h"

/* The protocol advises up to 20 MiB, but what stands behind a Collector often takes far less. */
enum { MOST_BYTES = 1 << 20, MOST_SAMPLES = 16000 };

struct receiver {
    struct destination destination;
    const struct otlp_flags *flags;
    struct otlp_settings settings;
    struct http *http;
    bool has_rejected;
    /* Since the last warning. */
    uint64_t rejected_profiles;
    char remark[HTTP_REASON_SIZE];
};

/* One stack that is larger than MOST_BYTES goes alone, and whole. */
static void encode(struct destination *destination, struct upload *upload) {
    const struct receiver *receiver = (struct receiver *)destination;
    struct profile window = *upload->window;
    struct otlp_options options = {
        .resource = &receiver->settings.resource,
        .selection = {.first_sample = upload->first_sample,
                      .with_threads = receiver->flags->with_thread_names,
                      .with_commands = receiver->flags->with_commands},
        .delay_ns = upload->delay_ns,
    };
    size_t count = MIN(window.samples.count - upload->first_sample, (size_t)MOST_SAMPLES);
    do {
        upload->sample_count = options.selection.sample_count = count;
        upload->body.bytes.count = 0;
        otlp_encode(&upload->body, &(struct profile_set){.items = &window, .count = 1}, &options);
        count /= 2;
    } while (upload->body.bytes.count > MOST_BYTES && count > 0);
    if (receiver->settings.compresses) {
        protobuf_gzip(&upload->body);
    }
}

static struct http_answer post(struct destination *destination, const struct upload *upload) {
    struct receiver *receiver = (struct receiver *)destination;
    struct otlp_settings *settings = &receiver->settings;
    credentials_renew(&settings->credentials, &receiver->flags->credential_sources);
    struct http_answer answer = http_post(receiver->http, settings->url, &settings->credentials,
                                          "Content-Type: application/x-protobuf",
                                          upload->body.bytes.items, upload->body.bytes.count);
    uint64_t rejected =
        answer.status != 0 ? otlp_reply_judge(&answer, receiver->http, settings) : 0;
    /* The reason for a rejection counts for more than a later remark. */
    if (answer.outcome == HTTP_ACCEPTED && *answer.reason != '\0' &&
        (rejected > 0 || receiver->rejected_profiles == 0)) {
        memcpy(receiver->remark, answer.reason, sizeof(receiver->remark));
    }
    receiver->rejected_profiles += rejected;
    receiver->has_rejected |= rejected > 0;
    return answer;
}

static void warn_of_losses(struct destination *destination, const char *path) {
    struct receiver *receiver = (struct receiver *)destination;
    uint64_t count = receiver->rejected_profiles;
    if (count > 0) {
        message_error(
            "%s: the receiver rejected %s profile%s, which OTLP forbids sending again%s%s", path,
            units_count(count).text, text_plural(count), *receiver->remark != '\0' ? ": " : "",
            receiver->remark);
    } else if (*receiver->remark != '\0') {
        message_warning("%s was accepted by the receiver, but: %s", path, receiver->remark);
    }
    receiver->rejected_profiles = 0;
    *receiver->remark = '\0';
}

static struct http *open_http(const struct otlp_settings *settings) {
    struct http *http = http_open(&settings->http);
    if (http != NULL && settings->compresses) {
        http_add_header(http, "Content-Encoding", "gzip");
    }
    for (size_t index = 0; http != NULL && index < settings->headers.list.count; index++) {
        const struct otlp_pair *header = &settings->headers.list.items[index];
        http_add_header(http, header->key, header->value);
    }
    return http;
}

/* Other headers do not count, as a new token must not cause everything to be sent again. */
static char *make_identity(const struct otlp_settings *settings) {
    const char *tenant = settings->http.tenant != NULL
                             ? settings->http.tenant
                             : otlp_pairs_find(&settings->headers, "x-scope-orgid");
    const char *service = otlp_pairs_find(&settings->resource, OTLP_SERVICE_KEY);
    return memory_format("otlp %s\n%s\n%s", settings->url, tenant != NULL ? tenant : "",
                         service != NULL ? service : "");
}

bool otlp_receiver_push(const struct otlp_flags *flags, const struct push_options *options) {
    struct receiver receiver = {.flags = flags};
    bool done = otlp_settings_read(&receiver.settings, flags) &&
                (receiver.http = open_http(&receiver.settings)) != NULL;
    if (done) {
        char *identity = make_identity(&receiver.settings);
        receiver.destination = (struct destination){.identity = identity,
                                                    .refusals_are_final = true,
                                                    .encode = encode,
                                                    .send = post,
                                                    .warn_of_losses = warn_of_losses};
        done = push_run(&receiver.destination, options) && !receiver.has_rejected;
        free(identity);
        http_close(receiver.http);
    }
    otlp_settings_free(&receiver.settings);
    return done;
}
