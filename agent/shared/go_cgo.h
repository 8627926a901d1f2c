/* Without cgo, Go starts its threads and sets its signal handlers by raw system calls, and takes
 * the thread pointer from libc. A dynamic one loads the agent, but no sample can be taken in it.
 * The agent and the command tell such a program in the same way, and say the same. Signal-safe. */
#ifndef XAGENT_AGENT_SHARED_GO_CGO_H
#define XAGENT_AGENT_SHARED_GO_CGO_H

#include <stdbool.h>
#include <string.h>

#define GO_CGO_REMEDY \
    "Add `import _ \"runtime/cgo\"` to its main package, and build it with CGO_ENABLED=1."
#define GO_LACKS_CGO \
    "A Go program without cgo cannot be profiled, as it bypasses libc. " GO_CGO_REMEDY

#define GO_CGO_SYMBOL "pthread_create"
#define GO_RUNTIME_PREFIX "runtime."

/* For each dynamic symbol of a Go program. One that is built with -linkshared imports the runtime
 * from a library, which always has cgo. */
static inline bool go_symbol_shows_cgo(const char *name, bool is_imported) {
    size_t length = strlen(name);
    return (length == strlen(GO_CGO_SYMBOL) && memcmp(name, GO_CGO_SYMBOL, length) == 0) ||
           (is_imported && length > strlen(GO_RUNTIME_PREFIX) &&
            memcmp(name, GO_RUNTIME_PREFIX, strlen(GO_RUNTIME_PREFIX)) == 0);
}

#endif
