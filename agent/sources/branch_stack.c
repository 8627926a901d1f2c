#include "agent/sources/branch_stack.h"

#include "agent/code/modules.h"

size_t branch_stack_callers(const struct perf_sample *sample, unwind_frame *frames) {
    size_t depth = 0;
    for (size_t i = 0; i < sample->call_count; i++) {
        unwind_frame frame = modules_frame_at(sample->calls[i], true);
        if ((frame & ~UNWIND_FRAME_EXACT) >> UNWIND_FRAME_MODULE_SHIFT != modules_agent_id())
            frames[depth++] = frame;
    }
    return depth;
}

bool branch_stack_is_whole(const struct perf_sample *sample, void *start_routine) {
    uintptr_t outermost =
        sample->call_count > 0 ? sample->calls[sample->call_count - 1] : sample->address;
    struct unwind_module module;
    bool is_whole = modules_find(outermost, true, &module) &&
                    unwind_is_first_frame(&module, outermost, (uintptr_t)start_routine);
    modules_end_walk();
    return is_whole;
}
