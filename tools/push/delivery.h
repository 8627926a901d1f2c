/* Sends one upload, and tries again while that may help. Not signal-safe. */
#ifndef XAGENT_TOOLS_PUSH_DELIVERY_H
#define XAGENT_TOOLS_PUSH_DELIVERY_H

#include "tools/push/destination.h"

/* Says why if it is not accepted. */
enum http_outcome delivery_send(struct destination *destination, const struct upload *upload,
                                uint64_t most_retries);

#endif
