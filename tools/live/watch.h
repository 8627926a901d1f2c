/* Keeps a profile of the last seconds of a handle's files, as they grow, come and go.
 * Not signal-safe.
 *
 * A refresh reads only what is new, and the first reads only the last few minutes. The
 * exceptions are wall, wait, live and peak: a sleep or a block may be of any age, so for those
 * the whole recording is read once. */
#ifndef XAGENT_TOOLS_LIVE_WATCH_H
#define XAGENT_TOOLS_LIVE_WATCH_H

#include "tools/live/handle.h"
#include "tools/reader/tail_window.h"

struct watched_file {
    char *path;
    ino_t inode;
    uint64_t size;
    time_t modified;
    bool is_live;
    struct chunk_reader place;
};

struct watch {
    struct handle *handle;
    struct load_options options;
    char *event; /* of the options, after a switch */
    uint64_t span_ns;
    struct profile window; /* its `event` is NULL until a process has written */
    bool is_live;
    struct tail tail;
    struct tail_names names;

    ARRAY(struct watched_file) files; /* those that may still grow */
    struct intern_table entries;      /* of the folder, that need no second look */
    time_t listed;                    /* 0 if it must be listed again */
};

/* The watch may not move afterwards. */
void watch_start(struct watch *watch, struct handle *handle, const struct load_options *options,
                 uint64_t span_ns);

/* Reads what is new, and makes a new window. */
void watch_refresh(struct watch *watch);

/* Goes so many places on in the list of events, and refreshes. */
void watch_switch_event(struct watch *watch, int step);

/* The latest thing that makes the window less than whole, as raw text; or NULL. */
const char *watch_warning(const struct watch *watch);

void watch_free(struct watch *watch);

#endif
