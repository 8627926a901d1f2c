#include "agent/runtimes/runtime.h"

#include "agent/base/sys.h"
#include "agent/code/modules.h"

static const struct runtime *const runtimes[] = {&runtime_go};
static const struct runtime no_runtime;
static const struct runtime *_Atomic active = &no_runtime;

const struct runtime *runtime_at(uintptr_t address) {
    struct elf_image image;
    if (!modules_image_at(address, &image))
        return &no_runtime;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (runtimes[i]->is_linked_into(&image))
            return runtimes[i];
    return &no_runtime;
}

const char *runtime_find_obstacle(uintptr_t entry) {
    const struct runtime *runtime = runtime_at(entry);
    struct elf_image image;
    return runtime->find_obstacle != NULL && modules_image_at(entry, &image)
               ? runtime->find_obstacle(&image)
               : NULL;
}

void runtime_note_handler(void *handler) {
    active = handler != NULL ? runtime_at((uintptr_t)handler) : &no_runtime;
}

const struct runtime *runtime_active(void) {
    return active;
}

bool runtime_is_coroutine_entry(uintptr_t return_address) {
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (runtimes[i]->is_coroutine_entry(return_address))
            return true;
    return false;
}

enum unwind_code runtime_describe_code(const struct unwind_module *module, uintptr_t pc, bool exact,
                                       size_t *frame_size) {
    enum unwind_code code = UNWIND_CODE_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(runtimes) && code == UNWIND_CODE_UNKNOWN; i++)
        if (runtimes[i]->describe_code != NULL)
            code = runtimes[i]->describe_code(module, pc, exact, frame_size);
    return code;
}

enum unwind_resumption runtime_resume(const struct unwind_module *module,
                                      struct unwind_cursor *frame) {
    enum unwind_resumption result = UNWIND_LOST;
    for (size_t i = 0; i < COUNT_OF(runtimes) && result == UNWIND_LOST; i++)
        if (runtimes[i]->resume != NULL)
            result = runtimes[i]->resume(module, frame);
    return result;
}
