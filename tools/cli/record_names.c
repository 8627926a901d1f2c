#include "tools/cli/record_names.h"

#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "tools/base/message.h"
#include "tools/reader/pack.h"

/* Each file gets its own names for this long. The rest then share one set, as a run can leave
 * thousands, and the debug data would be read for each. */
#define SEPARATE_SECONDS 0.5
#define NOTICEABLE_SECONDS 2.0

static double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void record_names_keep_own(const struct string_list *files, bool is_quiet) {
    unsetenv("DEBUGINFOD_URLS");
    signal(SIGXFSZ, SIG_IGN);
    message_skip_repeats(); /* the summary reads the files again */
    double start = now_seconds();
    bool is_kept = true;
    for (size_t left = files->count, count; left > 0; left -= count) {
        count = now_seconds() - start < SEPARATE_SECONDS ? 1 : left;
        is_kept &= pack_own_files(files->items + left - count, count);
    }
    double seconds = now_seconds() - start;
    if (!is_kept)
        message_warning("the names were not kept; run `xagent pack` before you rebuild");
    else if (seconds >= NOTICEABLE_SECONDS && !is_quiet)
        message_note("keeping the names took %.1f s; --no-names leaves that out", seconds);
}
