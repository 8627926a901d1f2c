/* Sends recordings to a receiver of OTLP over HTTP, such as an OpenTelemetry Collector.
 * Not signal-safe.
 *
 * A request holds at most 16,000 stacks and 1 MiB before compression, unless one stack alone is
 * larger. A sample is a sum, and has no timestamps. A program's label gets label_ in front if
 * its key is one of ours. trace_id and span_id stay ordinary attributes if one of them is
 * missing, is all zeros or has the wrong length. */
#ifndef XAGENT_TOOLS_PUSH_OTLP_RECEIVER_H
#define XAGENT_TOOLS_PUSH_OTLP_RECEIVER_H

#include "tools/push/otlp_settings.h"
#include "tools/push/push.h"

/* As push_run. It also fails if the receiver rejected a part of what it accepted. */
bool otlp_receiver_push(const struct otlp_flags *flags, const struct push_options *options);

#endif
