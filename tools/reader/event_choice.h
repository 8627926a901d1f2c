/* Decides which of the inputs' events a profile shows. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_EVENT_CHOICE_H
#define XAGENT_TOOLS_READER_EVENT_CHOICE_H

#include "tools/reader/recording.h"

/* Lists the events of surveyed recordings in the profile, and sets its event once. While they may
 * grow, it leaves the event NULL until it appears. Says why if it fails. */
bool event_choice_settle(struct builder *builder, const struct recording *recordings, size_t count,
                         bool may_grow);

/* Tells of processes that did not measure the event, unless the user chose it. */
void event_choice_warn(struct builder *builder);

#endif
