#include "tools/push/delivery.h"

#include <sys/param.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/push/stop.h"

enum { LONGEST_BACKOFF_SECONDS = 60, LONGEST_ASKED_SECONDS = 600 };
#define FIRST_BACKOFF_SECONDS 0.5

/* From 1 to 1.5, so that a fleet that failed together does not come back together. */
static double jitter(void) {
    static uint64_t draws;
    return 1 + (double)map_hash(draws++, (uint64_t)getpid()) / (double)UINT64_MAX / 2;
}

enum http_outcome delivery_send(struct destination *destination, const struct upload *upload,
                                uint64_t most_retries) {
    const char *path = upload->window->inputs.items[0];
    double backoff = FIRST_BACKOFF_SECONDS;
    for (uint64_t retries = 0;; retries++) {
        struct http_answer answer = destination->send(destination, upload);
        if (answer.outcome == HTTP_ACCEPTED) {
            return HTTP_ACCEPTED;
        }
        if (answer.outcome == HTTP_REFUSED || retries == most_retries ||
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
