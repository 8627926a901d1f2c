/* Encodes profiles, or some of their samples, as a message of OpenTelemetry's protocol, OTLP.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_OTLP_H
#define XAGENT_TOOLS_EXPORT_OTLP_H

#include "tools/export/otlp_pairs.h"
#include "tools/export/otlp_samples.h"
#include "tools/profile/profile_set.h"

struct otlp_options {
    const struct otlp_pairs *resource; /* the recording supplies a missing service and host */
    struct otlp_selection selection;
    uint64_t delay_ns; /* added to the profile's time */
};

/* Appends to `message`, uncompressed, with only the tables' entries that these samples use. */
void otlp_encode(struct protobuf *message, const struct profile_set *profiles,
                 const struct otlp_options *options);

#endif
