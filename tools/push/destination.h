/* A kind of server that takes profiles. push.c cuts recordings into windows of time, retries, and
 * notes what was accepted; a destination encodes a window, sends it, and judges the answer.
 *
 * Each kind embeds a struct destination as its first member. Not signal-safe. */
#ifndef XAGENT_TOOLS_PUSH_DESTINATION_H
#define XAGENT_TOOLS_PUSH_DESTINATION_H

#include "tools/export/protobuf.h"
#include "tools/profile/profile.h"
#include "tools/push/http.h"

/* One request, with some or all of a window's samples. */
struct upload {
    /* One event's samples from first_ns to last_ns. Its other tables are those of the whole
     * recording, so a stack or a location may be unused. */
    const struct profile *window;
    size_t first_sample;
    /* To add to the window's time: a store may take two profiles of one series and one time for
     * copies of each other. */
    uint64_t delay_ns;
    /* Set by `encode`. */
    size_t sample_count; /* at least 1 */
    struct protobuf body;
};

struct destination {
    /* Tells it from others in the state file, so it must stay the same from release to release. */
    const char *identity;
    bool refusals_are_final; /* its protocol forbids a watcher to try a refused piece again */
    /* Puts as many samples as one request may hold into the body. */
    void (*encode)(struct destination *destination, struct upload *upload);
    /* Makes one attempt. The caller reports a failure, and waits before the next attempt. */
    struct http_answer (*send)(struct destination *destination, const struct upload *upload);
    /* After the uploads of a recording: warns of what they had to leave out. May be NULL. */
    void (*warn_of_losses)(struct destination *destination, const char *path);
};

#endif
