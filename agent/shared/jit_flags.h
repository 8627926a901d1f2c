/* The flags with which Node and Java keep frame pointers and write a perf map. Only data. */
#ifndef XAGENT_AGENT_SHARED_JIT_FLAGS_H
#define XAGENT_AGENT_SHARED_JIT_FLAGS_H

/* After the path of a map, this is the note that keeps `record` from deleting it. */
#define JIT_OWN_MAP_NOTE " was asked for in the options of its process."

#define JIT_NODE_VARIABLE "NODE_OPTIONS"
#define JIT_NODE_MAP_FLAG "--perf-basic-prof"
#define JIT_NODE_FLAGS JIT_NODE_MAP_FLAG " --interpreted-frames-native-stack"

#define JIT_JAVA_VARIABLE "JAVA_TOOL_OPTIONS"
#define JIT_JAVA_MAP_FLAG "-XX:+DumpPerfMapAtExit"
#define JIT_JAVA_FLAGS "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions " JIT_JAVA_MAP_FLAG

/* Java 8 refuses a flag in this variable that it does not know, whatever else it is told. So
 * `record` sets a placeholder, which the agent overwrites in the launcher of a later Java. */
#define JIT_JAVA_TOLERANT_FLAGS "-XX:+IgnoreUnrecognizedVMOptions " JIT_JAVA_FLAGS
#define JIT_JAVA_PLACEHOLDER                                                                       \
    "-Dxagent.reserved=.........................................................................." \
    "...................."
_Static_assert(sizeof JIT_JAVA_PLACEHOLDER == sizeof JIT_JAVA_TOLERANT_FLAGS,
               "one replaces the other");

#endif
