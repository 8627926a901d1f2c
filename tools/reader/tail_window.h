/* Makes a named profile of a tail's last span. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_TAIL_WINDOW_H
#define XAGENT_TOOLS_READER_TAIL_WINDOW_H

#include "tools/reader/tail.h"
#include "tools/reader/tail_names.h"

/* The span ends now if the recording is live, and else with its last record; `first_ns` and
 * `last_ns` say where it lies. Sleeps and lock waits that go on are in it. The live and peak
 * profiles have blocks of any age. The tail's event must be settled. Free the profile with
 * profile_free, and do not use it after the tail is freed. */
void tail_window_build(struct profile *window, struct tail *tail, struct tail_names *names,
                       bool is_live);

#endif
