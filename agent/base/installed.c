#include "agent/base/installed.h"

#include "agent/base/sys.h"

struct installation installation;

bool agent_tracks_process(void) {
    return installation.is_installed && SYS(SYS_getpid) == installation.pid;
}
