/* Last-branch records that are made up of this program's real calls. libc stands in for the agent.
 */
#include "agent/sources/branch_stack.h"

#include <sys/auxv.h>

#include "agent/code/modules.h"
#include "tests/unit/check.h"
#include "tests/unit/unwind_space.h"

bool modules_find(uintptr_t address, bool guessed, struct unwind_module *module) {
    return test_space().find_module(address, guessed, module);
}

void modules_end_walk(void) {
}

unwind_frame modules_frame_at(uintptr_t address, bool is_exact) {
    struct unwind_module module;
    CHECK(is_exact && modules_find(address, true, &module));
    return UNWIND_FRAME_EXACT | (uint64_t)module.id << UNWIND_FRAME_MODULE_SHIFT |
           (address - module.bias);
}

uint32_t modules_agent_id(void) {
    struct unwind_module module;
    CHECK(modules_find((uintptr_t)getauxval, true, &module));
    return module.id;
}

int main(void) {
    test_space_init(UNWIND_AUTO);
    struct unwind_space space = test_space();
    ucontext_t context;
    getcontext(&context);
    unwind_frame frames[PERF_RING_MAX_BRANCHES];
    struct unwind_result walk = unwind_walk(&space, &context, frames, PERF_RING_MAX_BRANCHES);
    CHECK(walk.stop == UNWIND_STOP_COMPLETE && walk.depth >= 3);
    struct perf_sample sample = {.address = (uintptr_t)modules_find};
    for (size_t i = 0; i < walk.depth; i++) {
        CHECK(!branch_stack_is_whole(&sample, NULL));
        CHECK(branch_stack_is_whole(&sample, (void *)main) == (i == 1));
        sample.calls[sample.call_count++] = test_space_address(frames[i]) - 1;
    }
    CHECK(branch_stack_is_whole(&sample, NULL));

    CHECK(branch_stack_callers(&sample, frames) == 2);
    CHECK(test_space_address(frames[0]) == sample.calls[0]);
    CHECK(test_space_address(frames[1]) == sample.calls[walk.depth - 1]);
    return 0;
}
