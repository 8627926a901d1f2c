/* The events that need hooks in malloc or in locks are in a second library, which is the whole
 * agent and the hooks. So a CPU profile pays nothing for them. No side effects. Not signal-safe. */
#ifndef XAGENT_AGENT_SHARED_HOOKS_LIBRARY_H
#define XAGENT_AGENT_SHARED_HOOKS_LIBRARY_H

#include "agent/shared/settings.h"

#define HOOKS_LIBRARY_NAME "libxagent-hooks.so"

/* Where the hooks cannot see, and what to do about it. The agent and `xagent doctor` say the same.
 */
#define HOOKS_MISS_OWN_MALLOC                                                                    \
    "Calls of malloc cannot be seen: the program has an allocator inside it. Only its mappings " \
    "are "                                                                                       \
    "recorded. Link the allocator as a shared library, or build without it."
#define HOOKS_MISS_SANITIZER                                                                    \
    "Calls of malloc cannot be seen: the program has a sanitizer inside it, which takes them. " \
    "Profile a build without -fsanitize."
#define HOOKS_MISS_GO                                                                       \
    "Go's objects cannot be seen: only what C code allocates and what the runtime maps is " \
    "recorded. For Go's heap, use runtime/pprof."
#define HOOKS_MISS_JAVA                                                                        \
    "Java's objects cannot be seen: only what native code allocates and what the JVM maps is " \
    "recorded. For the Java heap, use Flight Recorder."
#define HOOKS_MISS_V8                                                                           \
    "JavaScript's objects cannot be seen: only what native code allocates and what V8 maps is " \
    "recorded. For V8's heap, use node --heap-prof."

/* What gives them away. */
#define HOOKS_SANITIZER_SYMBOL "__sanitizer_get_allocated_size"
#define HOOKS_JAVA_SYMBOL "JLI_Launch"
#define HOOKS_JVM_SYMBOL "JNI_CreateJavaVM"

/* For the plain agent, at `agent_path`, that is asked for such an event: what to preload instead.
 */
void hooks_library_advice(const char *event, const char *agent_path,
                          char message[SETTINGS_MESSAGE_SIZE]);

#endif
