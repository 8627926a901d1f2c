/* Thread-local storage for the agent's code in a thread of clone(2), which shares its creator's or
 * has none. It holds zeroes in place of the agent's variables and errno. Signal-safe. */
#ifndef XAGENT_AGENT_BASE_SPARE_TLS_H
#define XAGENT_AGENT_BASE_SPARE_TLS_H

#include <stdbool.h>
#include <stdint.h>

/* For a function that such a thread runs: the stack protector's canary is thread-local too. */
#if __has_attribute(no_stack_protector)
#define WITHOUT_TLS __attribute__((no_stack_protector))
#else
#define WITHOUT_TLS __attribute__((optimize("no-stack-protector")))
#endif

/* At start-up, in a thread of libc's. */
void spare_tls_init(void);

/* Returns a thread pointer, or 0. The memory is never unmapped. */
uintptr_t spare_tls_make(void);

/* The caller has all signals blocked. False if the thread pointer may not be changed. */
bool spare_tls_call(uintptr_t pointer, void (*function)(void *), void *argument);

#endif
