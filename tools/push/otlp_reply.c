#include "tools/push/otlp_reply.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/base64.h"
#include "tools/export/otlp_schema.h"
#include "tools/reader/pprof_file.h"

enum { STATUS_UNAUTHORIZED = 401, STATUS_FORBIDDEN = 403, STATUS_NOT_FOUND = 404 };
enum { STATUS_BAD_GATEWAY = 502, STATUS_UNAVAILABLE = 503, STATUS_GATEWAY_TIMEOUT = 504 };
enum { SHOWN_SIZE = 300, CHECKED_SIZE = 1024, BASE64_RUN = 6 };

/* An absent field is zero and empty. False if the message is malformed. */
static bool find_field(struct cursor message, uint64_t number, struct pprof_field *found) {
    *found = (struct pprof_field){.body = {message.end, message.end, false}};
    for (struct pprof_field field; pprof_next_field(&message, &field);) {
        *found = field.number == number ? field : *found;
    }
    return !message.failed;
}

/* A receiver may also repeat what it has decoded, as the password of basic authentication. */
static bool may_repeat(const char *text, const struct credentials *credentials) {
    bool repeats = credentials_may_be_in(credentials, text);
    for (const char *next = text; credentials->header != NULL && strlen(next) >= BASE64_RUN;
         next++) {
        char *encoded = base64_encode(next, BASE64_RUN);
        repeats |= strstr(credentials->header, encoded) != NULL;
        free(encoded);
    }
    return repeats;
}

static bool may_hold_secret(const char *text, const struct otlp_settings *settings) {
    bool holds = may_repeat(text, &settings->credentials);
    for (size_t index = 0; index < settings->headers.list.count; index++) {
        const struct otlp_pair *header = &settings->headers.list.items[index];
        char *line = memory_format("%s: %s", header->key, header->value);
        holds |=
            *header->value != '\0' && may_repeat(text, &(struct credentials){header->value, line});
        free(line);
    }
    return holds;
}

/* The first line of the receiver's text. The caller frees it. */
static char *quote(struct cursor bytes, const struct otlp_settings *settings) {
    size_t size = cursor_left(&bytes) < CHECKED_SIZE ? cursor_left(&bytes) : CHECKED_SIZE;
    char *text = memory_format("%.*s", (int)size, (const char *)bytes.next);
    if (may_hold_secret(text, settings)) {
        free(text);
        return memory_copy_string("its text is not shown, as it may repeat a header");
    }
    size = strcspn(text, "\r\n");
    text[size < SHOWN_SIZE ? size : SHOWN_SIZE] = '\0';
    return text;
}

static uint64_t judge_acceptance(struct http_answer *answer, struct cursor body,
                                 const struct otlp_settings *settings) {
    struct pprof_field partial;
    struct pprof_field rejected;
    struct pprof_field message;
    if (!find_field(body, OTLP_RESPONSE_PARTIAL_SUCCESS, &partial) ||
        !find_field(partial.body, OTLP_PARTIAL_REJECTED, &rejected) ||
        !find_field(partial.body, OTLP_PARTIAL_MESSAGE, &message)) {
        snprintf(answer->reason, sizeof(answer->reason),
                 "its reply is not OTLP, so check that the profiles have arrived");
        return 0;
    }
    char *text = quote(message.body, settings);
    snprintf(answer->reason, sizeof(answer->reason), "%s", text);
    free(text);
    return rejected.value;
}

/* NULL where the receiver's own text says more. */
static const char *advice_for(long status) {
    if (status == STATUS_UNAUTHORIZED || status == STATUS_FORBIDDEN) {
        return "check OTEL_EXPORTER_OTLP_HEADERS, or the token or password";
    }
    if (status == STATUS_NOT_FOUND) {
        return "the receiver takes no profiles at this address. A Collector needs a pipeline for "
               "profiles, and its HTTP port is usually 4318";
    }
    return status < HTTP_STATUS_BAD_REQUEST
               ? "a redirect, which is not followed; give the final address"
               : NULL;
}

static void judge_failure(struct http_answer *answer, struct cursor body,
                          const struct otlp_settings *settings) {
    long status = answer->status;
    bool may_pass = status == HTTP_STATUS_TOO_MANY || status == STATUS_BAD_GATEWAY ||
                    status == STATUS_UNAVAILABLE || status == STATUS_GATEWAY_TIMEOUT;
    answer->outcome = may_pass ? HTTP_TRY_AGAIN : HTTP_REFUSED;
    /* Proxies, and some receivers, answer in plain text. */
    struct pprof_field message;
    bool is_status = find_field(body, OTLP_STATUS_MESSAGE, &message);
    const char *advice = advice_for(status);
    char *text = advice != NULL ? memory_copy_string(advice)
                                : quote(is_status ? message.body : body, settings);
    snprintf(answer->reason, sizeof(answer->reason), "HTTP status %ld%s%s", status,
             *text != '\0' ? ": " : "", text);
    free(text);
}

uint64_t otlp_reply_judge(struct http_answer *answer, const struct http *http,
                          const struct otlp_settings *settings) {
    const uint8_t *bytes = (const uint8_t *)http_reply(http);
    struct cursor body = {bytes, bytes + http_reply_size(http), false};
    if (answer->outcome == HTTP_ACCEPTED) {
        return judge_acceptance(answer, body, settings);
    }
    judge_failure(answer, body, settings);
    return 0;
}
