/* The surroundings that a walk needs, for tests and benchmarks of unwind/ alone: a snapshot of the
 * loaded modules, and the calling thread's stack. The callbacks are signal-safe. */
#ifndef XAGENT_TESTS_UNIT_UNWIND_SPACE_H
#define XAGENT_TESTS_UNIT_UNWIND_SPACE_H

#include "unwind/unwind.h"

/* Counts calls of read_memory. */
extern _Atomic unsigned long test_space_reads;

struct unwind_space test_space(void);

/* Takes in modules that were loaded since. The others keep their ids. */
void test_space_refresh(void);

/* The run-time address of a frame. */
uintptr_t test_space_address(unwind_frame frame);

#endif
