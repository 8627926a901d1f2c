#include "agent/runtimes/scripts.h"

#include <pthread.h>
#include <stdatomic.h>

#include "agent/code/module_files.h"
#include "agent/code/modules.h"

static const struct runtime *const interpreter = &runtime_python;

/* Threads may examine a module at the same time, and none waits for another. */
static struct {
    _Atomic uint32_t examined_end;
    struct writer_runtime *_Atomic found;
} scripts = {.examined_end = FORMAT_FIRST_MODULE};

static struct writer_runtime *examine(uint32_t id, const struct writer_module *module) {
    struct elf_image image;
    if ((module->flags & FORMAT_MODULE_IS_PROGRAM) != 0)
        return interpreter->adopt(modules_program(), id);
    if (module->flags != 0 || !elf_image_read_mapped(module->start, module->bias, &image))
        return NULL;
    return interpreter->adopt(&image, id);
}

static bool find_interpreter(void) {
    for (uint32_t id = scripts.examined_end; id < module_files_end(); id++) {
        const struct writer_module *module = module_files_get(id);
        struct writer_runtime *found = module != NULL ? examine(id, module) : NULL;
        if (found != NULL) {
            scripts.found = found;
            return true;
        }
        uint32_t expected = id;
        if (module != NULL)
            atomic_compare_exchange_strong(&scripts.examined_end, &expected, id + 1);
    }
    return false;
}

/* Not inlined, so that other programs do not touch this much stack. */
static __attribute__((noinline)) struct unwind_result
walk_and_merge(const struct unwind_space *space, struct runtime_thread *thread,
               const ucontext_t *context, unwind_frame *frames) {
    uintptr_t stack_pointers[SCRIPTS_MAX_DEPTH];
    struct runtime_thread passing = {.handle = (uintptr_t)pthread_self()};
    struct runtime_stack stack = {
        .space = space,
        .context = context,
        .thread = thread != NULL ? thread : &passing,
        .frames = frames,
        .stack_pointers = stack_pointers,
        .capacity = SCRIPTS_MAX_DEPTH,
        .walk = unwind_walk_placing(space, context, frames, stack_pointers, SCRIPTS_MAX_DEPTH),
    };
    interpreter->merge(&stack);
    return stack.walk;
}

struct unwind_result scripts_walk(const struct unwind_space *space, struct runtime_thread *thread,
                                  const ucontext_t *context,
                                  unwind_frame frames[SCRIPTS_MAX_DEPTH]) {
    if (scripts.found == NULL) {
        struct unwind_result walk = unwind_walk(space, context, frames, SCRIPTS_MAX_DEPTH);
        if (!find_interpreter())
            return walk;
    } else {
        find_interpreter(); /* only to warn of another */
    }
    return scripts.found->status == FORMAT_RUNTIME_IS_READ
               ? walk_and_merge(space, thread, context, frames)
               : unwind_walk(space, context, frames, SCRIPTS_MAX_DEPTH);
}

struct writer_runtime *scripts_runtime(void) {
    return scripts.found;
}
