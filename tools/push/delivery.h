/* Sends one upload, and tries again while that may help. Not signal-safe. */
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
