/* A sampled allocation that has not been freed. A type only. */
#ifndef XAGENT_AGENT_RECORDER_LIVE_BLOCK_H
#define XAGENT_AGENT_RECORDER_LIVE_BLOCK_H

#include <stdint.h>

struct live_block {
    uintptr_t address; /* never 0 */
    uint64_t id;
    uint64_t size;
    uint64_t weight; /* the bytes that it stands for */
    int64_t time_ns; /* of its allocation */
    struct origin *origin;
};

#endif
