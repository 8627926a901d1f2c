/* Sends one upload, and tries again while that may help. Not signal-safe.
 *
 * The pause starts at 0.5 s and doubles up to 30 s, or is what Retry-After says, up to ten
 * minutes; up to half as much is added at random. Pyroscope's answers are judged so:
 * - 408, 429, 5xx, a 422 without invalid_argument, a timeout or no connection: try again.
 * - 400, 413 or a 422 with invalid_argument, as for a window that is over an hour old: this
 *   upload is hopeless, so go on to the next window. Once a later one is accepted, it is not
 *   sent again.
 * - Any other status, or a bad certificate: put the piece aside. */
#ifndef XAGENT_TOOLS_PUSH_DELIVERY_H
#define XAGENT_TOOLS_PUSH_DELIVERY_H

#include "tools/push/destination.h"

/* Warns of each retry, and returns the last answer. A request to stop ends the retries. */
struct http_answer delivery_send(struct destination *destination, const struct upload *upload,
                                 uint64_t most_retries);

/* How long to wait after this answer, which follows so many failures in a row. */
double delivery_backoff_seconds(const struct http_answer *answer, uint64_t earlier_failures);

/* Whether the server has refused this very upload, so that it will never pass though others may. */
bool delivery_is_hopeless(const struct http_answer *answer, const struct upload *upload);

#endif
