/* Keeps the flags of jit_flags.h from harming Node and Java. Only the process itself knows which
 * version it is, and what it may write. Not signal-safe.
 *
 * Node loses the flags if it is older than 16.14, runs with --jitless or cannot write its map.
 * Otherwise it gets V8's flags that name its builtins, at a small cost in speed, and that keep it
 * from creating isolate-*.log unless the user gave --prof or a --log flag. The script's own
 * arguments do not count, unless the script could be the value of the option before it, as in `node
 * --no-warnings app.js --prof`; a `--` before the script settles that. A node that does not load
 * the agent, such as a static one, gets none of this, and leaves its map and its log behind.
 *
 * Java 9 and later get their flags here, in place of a placeholder.
 *
 * If the user's own command line or variables ask for a map, a note keeps `record` from deleting
 * it. A request cannot be seen in a file of options, through jcmd, in a program that embeds a JVM,
 * or where a script sets NODE_OPTIONS to the very flags of `record`. */
#ifndef XAGENT_AGENT_RUNTIMES_JIT_GUARD_H
#define XAGENT_AGENT_RUNTIMES_JIT_GUARD_H

/* Call it before main, where the runtime reads its variable. */
void jit_guard_start(void);

#endif
