/* Walks Go's frames on x86-64, as struct unwind_setup asks. A sample on the few instructions in the
 * middle of a stack switch may be cut. Signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_GO_STACK_H
#define XAGENT_AGENT_RUNTIMES_GO_STACK_H

#include "unwind/unwind.h"

enum unwind_code go_describe_code(const struct unwind_module *module, uintptr_t pc, bool exact,
                                  size_t *frame_size);
enum unwind_resumption go_resume(const struct unwind_module *module, struct unwind_cursor *frame);

#endif
