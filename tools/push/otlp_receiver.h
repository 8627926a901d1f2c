/* Sends recordings to a receiver of OTLP over HTTP, such as an OpenTelemetry Collector.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_PUSH_OTLP_RECEIVER_H
#define XAGENT_TOOLS_PUSH_OTLP_RECEIVER_H

#include "tools/push/otlp_settings.h"
#include "tools/push/push.h"

/* As push_run. It also fails if the receiver rejected a part of what it accepted. */
bool otlp_receiver_push(const struct otlp_flags *flags, const struct push_options *options);

#endif
