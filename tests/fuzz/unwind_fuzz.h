/* Builds a module, its tables, code and stacks from arbitrary bytes, and walks them. Each lies
 * between guard pages, so a read out of bounds faults. Not thread-safe. */
#ifndef XAGENT_TESTS_FUZZ_UNWIND_FUZZ_H
#define XAGENT_TESTS_FUZZ_UNWIND_FUZZ_H

#include "unwind/unwind.h"

struct unwind_result unwind_fuzz_walk(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
