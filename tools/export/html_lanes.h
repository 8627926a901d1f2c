/* The tracks of a page's timeline. All its profiles have the same ones, so a choice of threads
 * outlasts a switch. Lanes own their tables until html_lanes_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_HTML_LANES_H
#define XAGENT_TOOLS_EXPORT_HTML_LANES_H

#include "tools/base/json.h"
#include "tools/base/map.h"
#include "tools/profile/profile_set.h"

struct html_lane {
    const struct profile_thread *thread; /* NULL for the lane that the lightest threads share */
    uint64_t image;
    double share; /* summed over the profiles */
    size_t order; /* of arrival, which settles ties */
};

struct html_lanes {
    ARRAY(struct html_lane) list; /* heaviest first */
    struct map own_lanes;         /* by process image and thread serial */
    uint32_t shared_lane;
    size_t other_threads;
};

void html_lanes_choose(struct html_lanes *lanes, const struct profile_set *profiles);
uint32_t html_lanes_find(const struct html_lanes *lanes, const struct profile *profile,
                         const struct profile_sample *sample);
void html_lanes_write(struct json *json, const struct html_lanes *lanes);
void html_lanes_free(struct html_lanes *lanes);

#endif
