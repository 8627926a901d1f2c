/* The surroundings that a walk needs, for tests and benchmarks of unwind/ alone: a snapshot of the
 * loaded modules, and the calling thread's stack. The callbacks are signal-safe. */
#ifndef XAGENT_TESTS_UNIT_UNWIND_SPACE_H
#define XAGENT_TESTS_UNIT_UNWIND_SPACE_H

#include "unwind/unwind.h"

/* Counts calls of read_memory. */
extern _Atomic unsigned long test_space_reads;

/* Sets the unwinder up as the agent does for this mode. libunwind must load if it is wanted. */
void test_space_init(enum unwind_mode mode);

/* The mode for tests that run in both: UNWIND_DWARF if the variable TEST_UNWIND is "dwarf". */
enum unwind_mode test_space_mode(void);

/* Whether a walk got as far as its mode can: UNWIND_DWARF stops at code without a table. */
bool test_space_is_whole(struct unwind_result result);

/* Counts calls of our own decoder, which the linker sends through unwind_space.c. */
extern _Atomic unsigned long test_space_decodings;

struct unwind_space test_space(void);

/* Takes in modules that were loaded since. The others keep their ids. */
void test_space_refresh(void);

/* The run-time address of a frame. */
uintptr_t test_space_address(unwind_frame frame);

#endif
