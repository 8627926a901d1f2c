/* What is particular to the Go runtime. Signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_GO_H
#define XAGENT_AGENT_RUNTIMES_GO_H

#include <stdbool.h>
#include <stdint.h>

bool go_is_goroutine_entry(uintptr_t return_address);

#endif
