/* Lists of KEY=VALUE as OpenTelemetry's variables hold them: the attributes of a resource, and
 * headers. A list starts as {0} and owns its strings until otlp_pairs_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_OTLP_PAIRS_H
#define XAGENT_TOOLS_EXPORT_OTLP_PAIRS_H

#include <stdbool.h>

#include "tools/base/memory.h"

#define OTLP_SERVICE_KEY "service.name"

struct otlp_pair {
    char *key;
    char *value;
};

struct otlp_pairs {
    ARRAY(struct otlp_pair) list; /* each key once */
};

/* Replaces any earlier value of the key. */
void otlp_pairs_set(struct otlp_pairs *pairs, const char *key, const char *value);

/* NULL if the key is absent. */
const char *otlp_pairs_find(const struct otlp_pairs *pairs, const char *key);

/* Adds what the environment variable holds, if it is set. If it is malformed this says why, without
 * quoting it, as it may hold secrets. */
bool otlp_pairs_read(struct otlp_pairs *pairs, const char *variable);

/* Adds OTEL_RESOURCE_ATTRIBUTES, and then OTEL_SERVICE_NAME. Says why if it fails. */
bool otlp_pairs_read_resource(struct otlp_pairs *pairs);

void otlp_pairs_free(struct otlp_pairs *pairs);

#endif
