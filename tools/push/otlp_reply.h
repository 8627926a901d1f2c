/* Judges the reply of an OTLP receiver by the protocol's rules. The reply is untrusted, and may
 * repeat the request's secrets. Not signal-safe.
 *
 * Only 429, 502, 503 and 504 may be retried. After any other error even a watcher does not try
 * again, though a later push may. Profiles that the receiver rejects from an accepted request
 * are never sent again. */
#ifndef XAGENT_TOOLS_PUSH_OTLP_REPLY_H
#define XAGENT_TOOLS_PUSH_OTLP_REPLY_H

#include <stdint.h>

#include "tools/push/otlp_settings.h"

/* Replaces the outcome and the reason of the last answer, which has a status. If the request was
 * accepted, the reason is a remark of the receiver's, or empty. Returns how many profiles the
 * receiver has rejected all the same. */
uint64_t otlp_reply_judge(struct http_answer *answer, const struct http *http,
                          const struct otlp_settings *settings);

#endif
