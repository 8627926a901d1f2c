/* Sends a profile to Grafana Pyroscope's ingest API, in parts that fit its default limits.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_PUSH_PYROSCOPE_H
#define XAGENT_TOOLS_PUSH_PYROSCOPE_H

#include "tools/profile/profile.h"
#include "tools/push/http.h"

/* The numbers of accepted stacks that had to be shortened. */
struct pyroscope_losses {
    uint64_t callers;
    uint64_t texts;
};

/* The caller fills it in, and owns all that it points to. */
struct pyroscope {
    struct http *http;
    const char *ingest_url;
    const char *series; /* service{key=value,...} */
    struct credential_sources credential_sources;
    struct credentials credentials;
    bool with_thread_names;
    bool with_commands;
    uint64_t most_retries;
    double pause_seconds; /* before the next upload, to stay within the rate limit; starts as 0 */
    struct pyroscope_losses losses; /* since the last warning; starts as {0} */
};

/* Sends the samples from `*next` on that fit in one upload, with retries, and if they are accepted
 * moves `*next` past them. `part` counts the profile's uploads. Says why if it fails. */
enum http_outcome pyroscope_send_part(struct pyroscope *server, const struct profile *profile,
                                      uint64_t part, uint64_t *next);

/* Says what was shortened since the last call, if anything was. */
void pyroscope_warn_of_losses(struct pyroscope *server, const char *path);

#endif
