/* How a process that owns a recording steers the push of its pieces, as `xagent record --push`
 * does. It then tells of pieces that are lost or left, and the push does not. Only data. */
#ifndef XAGENT_TOOLS_PUSH_SUPERVISOR_H
#define XAGENT_TOOLS_PUSH_SUPERVISOR_H

#include "tools/push/folder.h"

struct push_supervisor {
    const char *default_service;
    void (*on_ready)(void); /* the settings are good, and the state file is open */
    bool (*before_piece)(struct piece *piece); /* whether to try it now; it may set `is_due` */
    /* A piece that is neither sent nor given up may pass later. */
    void (*after_piece)(const struct piece *piece, bool is_sent, bool is_given_up);
};

#endif
