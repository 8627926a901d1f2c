/* Finds CPython in a module, and puts its frames among the native ones. */
#include <stdatomic.h>

#include "agent/base/notes.h"
#include "agent/base/sys.h"
#include "agent/code/exports.h"
#include "agent/code/modules.h"
#include "agent/runtimes/python/chain.h"
#include "agent/runtimes/python/code.h"
#include "agent/runtimes/python/interpreter.h"
#include "agent/runtimes/python/thread_name.h"
#include "agent/runtimes/script_codes.h"
#include "agent/shared/string_buffer.h"

enum { VERSION_3_9 = 0x030900f0, VERSION_3_10 = 0x030a00f0, FINAL_RELEASE = 0xf };

static struct python python;
static struct writer_runtime description;

/* A program that names a library's variable gets a copy of it, which all code then uses. */
static uintptr_t find_variable(const struct exports *library, const char *name) {
    struct exports program = exports_of(modules_program());
    uintptr_t copy = exports_find(&program, name).start;
    return copy != 0 ? copy : exports_find(library, name).start;
}

/* As sys.hexversion, or 0. Before 3.11, only the functions that each version added tell. */
static uint32_t find_version(const struct exports *exports) {
    uint32_t version;
    uintptr_t address = exports_find(exports, "Py_Version").start;
    if (address != 0)
        return sys_copy_memory(address, &version, sizeof version) ? version : 0;
    if (exports_find(exports, "Py_NewRef").start != 0)
        return VERSION_3_10;
    return exports_find(exports, "PyFrame_GetCode").start != 0 ? VERSION_3_9 : 0;
}

static const char *name_version(uint32_t version) {
    static char name[32];
    struct string_buffer text = STRING_IN(name);
    if (version == 0)
        return "3.8 or older";
    string_add_number(&text, version >> 24);
    string_add(&text, ".");
    string_add_number(&text, version >> 16 & 0xff);
    if (version > VERSION_3_10) {
        string_add(&text, ".");
        string_add_number(&text, version >> 8 & 0xff);
    }
    string_add(&text, python.layout.is_free_threaded ? "t" : "");
    string_add(&text, (version >> 4 & 0xf) != FINAL_RELEASE ? " (pre-release)" : "");
    return name;
}

static void warn_of_second_copy(void) {
    NOTE_WARNING("A second copy of CPython ran, or the first was unloaded and loaded again. "
                 "Stacks lack its Python functions.");
}

/* Any thread may unmap the interpreter's memory at any time, so only the kernel may read it. */
static bool may_read(void) {
    if (sys_can_copy_memory())
        return true;
    NOTE_WARNING("Stacks lack their Python functions: the agent reads them with process_vm_readv, "
                 "which a seccomp filter or the kernel does not allow here.");
    return false;
}

/* Only the first interpreter is read. */
static bool claim(uint32_t module) {
    static _Atomic uint32_t claimed;
    uint32_t first = 0;
    if (atomic_compare_exchange_strong(&claimed, &first, module))
        return true;
    if (first != module)
        warn_of_second_copy();
    return false;
}

static struct writer_runtime *adopt(const struct elf_image *image, uint32_t module) {
    struct exports exports = exports_of(image);
    if (exports_find(&exports, "PyEval_EvalFrameEx").start == 0 || !claim(module))
        return NULL;
    struct unwind_range evaluator = exports_find(&exports, "_PyEval_EvalFrameDefault");
    python = (struct python){
        .runtime = find_variable(&exports, "_PyRuntime"),
        .code_type = find_variable(&exports, "PyCode_Type"),
        .module = module,
        .bias = exports.bias,
        .image = image->span,
        .evaluator = {evaluator.start - exports.bias, evaluator.end - exports.bias},
    };
    uint32_t version = find_version(&exports);
    bool is_known = python.runtime != 0 && python.code_type != 0 &&
                    python_layout_find(version, python.runtime, &python.layout);
    if (!may_read())
        return NULL;
    if (is_known && !(script_codes_init() && python_code_init())) {
        NOTE_WARNING("Stacks have no Python frames: there was no memory for their names.");
        return NULL;
    }
    description.language = FORMAT_LANGUAGE_PYTHON;
    description.version = name_version(version);
    description.module = module;
    description.status = is_known ? FORMAT_RUNTIME_IS_READ : FORMAT_RUNTIME_UNKNOWN_VERSION;
    return &description;
}

static void put(struct runtime_stack *stack, size_t index, unwind_frame frame) {
    if (index < stack->capacity)
        stack->frames[index] = frame;
}

/* Works from the outermost frame, so that none is overwritten before it has moved. */
static void interleave(struct runtime_stack *stack, const struct python_chain *chain) {
    const struct python_frame *outermost = &chain->frames[chain->depth - 1];
    size_t native = chain->is_cut ? outermost->evaluator : stack->walk.depth;
    size_t total = native + (chain->mark != 0);
    for (size_t i = 0; i < chain->depth; i++)
        total += chain->frames[i].script != 0;
    size_t index = total;
    for (size_t i = chain->depth; i-- > 0;) {
        while (native > chain->frames[i].evaluator)
            put(stack, --index, stack->frames[--native]);
        if (chain->frames[i].script != 0)
            put(stack, --index, chain->frames[i].script);
    }
    if (chain->mark != 0)
        put(stack, --index, writer_script_frame(0, chain->mark));
    stack->walk.depth = MIN(total, stack->capacity);
    if (chain->is_cut || total > stack->capacity)
        stack->walk.stop = UNWIND_STOP_TOO_DEEP;
}

/* A library that is loaded again keeps its module id, but not always its address. */
static bool has_moved(const struct runtime_stack *stack) {
    uintptr_t address = arch_program_counter(stack->context) - python.bias;
    return stack->walk.depth > 0 && writer_frame_module(stack->frames[0]) == python.module &&
           (stack->frames[0] & WRITER_FRAME_EXACT) != 0 &&
           stack->frames[0] != writer_frame(python.module, address, true);
}

static void merge(struct runtime_stack *stack) {
    struct python_chain chain;
    if (!may_read())
        return;
    if (has_moved(stack))
        warn_of_second_copy();
    if (!python_chain_read(&python, stack, &chain) || !python_code_name_frames(&python, &chain))
        description.torn_samples++;
    else if (chain.depth > 0) {
        python_thread_name_learn(&python.layout, &chain, stack->thread);
        interleave(stack, &chain);
    }
}

const struct runtime runtime_python = {.adopt = adopt, .merge = merge};
