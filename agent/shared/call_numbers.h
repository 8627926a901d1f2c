/* Numbers of system calls that are newer than some supported C libraries. Constants only. */
#ifndef XAGENT_AGENT_SHARED_CALL_NUMBERS_H
#define XAGENT_AGENT_SHARED_CALL_NUMBERS_H

#include <sys/syscall.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef CLOSE_RANGE_UNSHARE
#define CLOSE_RANGE_UNSHARE (1U << 1)
#endif

#endif
