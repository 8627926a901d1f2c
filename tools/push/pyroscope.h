/* Sends a profile to Grafana Pyroscope's ingest API, in parts that fit its default limits.
 * Not signal-safe.
 *
 * An upload holds at most 16,000 stacks and 1 MiB before compression, and at most 4 MB are sent
 * a second. No weight is ever dropped. A stack of over 1,000 frames, or one that alone is larger
 * than an upload, is sent as the innermost frames that fit, under [truncated]. If even one frame
 * is too large, its names and labels are cut at 512 bytes. In a label's key, _ replaces all but
 * letters and digits. */
#ifndef XAGENT_TOOLS_PUSH_PYROSCOPE_H
#define XAGENT_TOOLS_PUSH_PYROSCOPE_H

#include "tools/push/destination.h"
#include "tools/push/series.h"

/* The numbers of accepted stacks that had to be shortened. */
struct pyroscope_losses {
    uint64_t callers;
    uint64_t texts;
};

/* The caller fills it in, and owns all that it points to. */
struct pyroscope {
    struct destination destination;
    struct http *http;
    const char *ingest_url;
    const char *series; /* service{key=value,...} */
    struct credential_sources credential_sources;
    struct credentials credentials;
    bool with_thread_names;
    bool with_commands;
    struct series_limit series_limit;
    struct pprof_options encoded; /* of the upload under way */
    double pause_seconds; /* before the next upload, to stay within the rate limit; starts as 0 */
    struct pyroscope_losses losses; /* since the last warning; starts as {0} */
};

/* The `series` of a service, with labels as KEY=VALUE. The caller frees it. */
char *pyroscope_series(const char *service, const struct string_list *labels);

struct destination *pyroscope_destination(struct pyroscope *server, const char *identity);

#endif
