#include "tools/push/delivery.h"

#include <math.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/base/units.h"
#include "tools/push/stop.h"

enum { LONGEST_BACKOFF_SECONDS = 30, LONGEST_ASKED_SECONDS = 600 };
#define FIRST_BACKOFF_SECONDS 0.5

/* From 1 to 1.5, so that a fleet that failed together does not come back together. */
static double jitter(void) {
    static uint64_t draws;
    return 1 + (double)map_hash(draws++, (uint64_t)getpid()) / (double)UINT64_MAX / 2;
}

double delivery_backoff_seconds(const struct http_answer *answer, uint64_t earlier_failures) {
    double backoff = FIRST_BACKOFF_SECONDS * exp2((double)earlier_failures);
    double asked = fmin(answer->retry_after_seconds, LONGEST_ASKED_SECONDS);
    return fmax(asked, fmin(backoff, LONGEST_BACKOFF_SECONDS)) * jitter();
}

struct http_answer delivery_send(struct destination *destination, const struct upload *upload,
                                 uint64_t most_retries) {
    for (uint64_t retries = 0;; retries++) {
        struct http_answer answer = destination->send(destination, upload);
        if (answer.outcome != HTTP_TRY_AGAIN || retries == most_retries || stop_is_requested()) {
            return answer;
        }
        double seconds = delivery_backoff_seconds(&answer, retries);
        message_note("cannot send %s: %s. Trying again in %.1f s", upload->window->inputs.items[0],
                     answer.reason, seconds);
        if (!stop_sleep(seconds)) {
            return answer;
        }
    }
}

bool delivery_is_hopeless(const struct http_answer *answer, const struct upload *upload) {
    const struct profile *window = upload->window;
    /* What is refused for lying ahead passes when its time has come. */
    bool lies_ahead =
        (window->start_real_ns + window->first_ns) / UNITS_NS_PER_SECOND > (uint64_t)time(NULL);
    return answer->outcome == HTTP_REFUSED && !lies_ahead &&
           (answer->status == HTTP_STATUS_BAD_REQUEST || answer->status == HTTP_STATUS_TOO_LARGE ||
            answer->status == HTTP_STATUS_UNPROCESSABLE);
}
