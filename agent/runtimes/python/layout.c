#include "agent/runtimes/python/layout.h"

#include <stddef.h>
#include <string.h>

#include "agent/base/sys.h"

enum { OLDEST = 9, FIRST_SELF_DESCRIBING = 13, NEWEST = 15, RELEASE_CANDIDATE = 0xc };

static const struct python_layout fixed_layouts[FIRST_SELF_DESCRIBING - OLDEST] = {
    {
        .minor = 9,
        .runtime = {.interpreters = 32, .gil = 352},
        .interpreter = {.threads = 8, .is_collecting = 816},
        .thread = {.next = 8, .interpreter = 16, .handle = 176, .frame = 24},
        .frame = {.size = 112, .previous = 24, .code = 32, .instruction = 104},
        .code = {.file = 104, .name = 112, .line_table = 120, .first_line = 40},
        .object = {.type = 8, .length = 16, .bytes = 32},
        .string = {.state = 32, .kind_shift = 2, .ascii_text = 48, .other_text = 72},
    },
    {
        .minor = 10,
        .runtime = {.interpreters = 32, .gil = 352},
        .interpreter = {.threads = 8, .is_collecting = 816},
        .thread = {.next = 8, .interpreter = 16, .handle = 176, .frame = 24, .c_frame = 48},
        .c_frame = {.previous = 8},
        .frame = {.size = 104, .previous = 24, .code = 32, .instruction = 96},
        .code = {.file = 104, .name = 112, .line_table = 120, .first_line = 40},
        .object = {.type = 8, .length = 16, .bytes = 32},
        .string = {.state = 32, .kind_shift = 2, .ascii_text = 48, .other_text = 72},
    },
    {
        .minor = 11,
        .runtime = {.interpreters = 40, .gil = 360},
        .interpreter = {.threads = 16, .is_collecting = 848},
        .thread = {.next = 8, .interpreter = 16, .handle = 152, .c_frame = 56},
        .c_frame = {.frame = 8, .previous = 16},
        .frame = {.size = 72, .previous = 48, .code = 32, .instruction = 56, .owner = 68},
        .code = {.file = 112, .name = 128, .line_table = 136, .first_line = 72, .bytecode = 184},
        .object = {.type = 8, .length = 16, .bytes = 32},
        .string = {.state = 32, .kind_shift = 2, .ascii_text = 48, .other_text = 72},
    },
    {
        .minor = 12,
        .runtime = {.interpreters = 40},
        .interpreter = {.threads = 72, .gil = 384, .is_collecting = 312},
        .thread = {.next = 8, .interpreter = 16, .handle = 136, .c_frame = 56},
        .c_frame = {.frame = 0, .previous = 8},
        .frame = {.size = 72, .previous = 8, .code = 0, .instruction = 56, .owner = 70},
        .code = {.file = 112, .name = 128, .line_table = 136, .first_line = 68, .bytecode = 192},
        .object = {.type = 8, .length = 16, .bytes = 32},
        .string = {.state = 32, .kind_shift = 2, .ascii_text = 40, .other_text = 56},
    },
};

/* From 3.13, _PyRuntime begins with _Py_DebugOffsets: a cookie, the version, whether the build is
 * free-threaded, and then offsets. Each version moves them, so these rows say which word holds an
 * offset in 3.13, 3.14 and 3.15, or 0 if none does. Rows for the same field add up. */
enum { WORD_VERSION = 1, WORD_FREE_THREADED = 2, WORD_COUNT = 112 };

#define FIELD(name) offsetof(struct python_layout, name)

static const struct {
    uint8_t field;
    uint8_t word[NEWEST - FIRST_SELF_DESCRIBING + 1];
} described[] = {
    {FIELD(runtime.interpreters), {5, 5, 5}},          /* runtime_state.interpreters_head */
    {FIELD(interpreter.next), {8, 8, 8}},              /* interpreter_state.next */
    {FIELD(interpreter.threads), {9, 9, 9}},           /* interpreter_state.threads_head */
    {FIELD(interpreter.gil), {14, 15, 15}},            /* interpreter_state.ceval_gil */
    {FIELD(interpreter.is_collecting), {10, 11, 11}},  /* interpreter_state.gc */
    {FIELD(interpreter.is_collecting), {72, 82, 95}},  /* gc.collecting */
    {FIELD(interpreter.collecting_frame), {0, 0, 11}}, /* interpreter_state.gc */
    {FIELD(interpreter.collecting_frame), {0, 0, 96}}, /* gc.frame */
    {FIELD(thread.next), {21, 24, 24}},                /* thread_state.next */
    {FIELD(thread.interpreter), {22, 25, 25}},         /* thread_state.interp */
    {FIELD(thread.handle), {24, 27, 30}},              /* thread_state.thread_id */
    {FIELD(thread.frame), {23, 26, 26}},               /* thread_state.current_frame */
    {FIELD(frame.size), {32, 35, 43}},                 /* interpreter_frame.localsplus */
    {FIELD(frame.previous), {29, 32, 40}},             /* interpreter_frame.previous */
    {FIELD(frame.code), {30, 33, 41}},                 /* interpreter_frame.executable */
    {FIELD(frame.instruction), {31, 34, 42}},          /* interpreter_frame.instr_ptr */
    {FIELD(frame.owner), {33, 36, 44}},                /* interpreter_frame.owner */
    {FIELD(frame.copy_index), {0, 38, 46}},            /* interpreter_frame.tlbc_index */
    {FIELD(code.file), {35, 40, 48}},                  /* code_object.filename */
    {FIELD(code.name), {37, 42, 50}},                  /* code_object.qualname */
    {FIELD(code.line_table), {38, 43, 51}},            /* code_object.linetable */
    {FIELD(code.first_line), {39, 44, 52}},            /* code_object.firstlineno */
    {FIELD(code.bytecode), {43, 48, 56}},              /* code_object.co_code_adaptive */
    {FIELD(code.copies), {0, 49, 57}},                 /* code_object.co_tlbc */
    {FIELD(object.type), {45, 51, 59}},                /* pyobject.ob_type */
    {FIELD(object.length), {65, 75, 87}},              /* bytes_object.ob_size */
    {FIELD(object.bytes), {66, 76, 88}},               /* bytes_object.ob_sval */
    {FIELD(string.state), {68, 78, 90}},               /* unicode_object.state */
    {FIELD(string.ascii_text), {70, 80, 92}},          /* unicode_object.asciiobject_size */
};

/* Records are copied up to their last field that matters. */
static bool fits_the_copies(const struct python_layout *layout) {
    const uint32_t in_frame[] = {layout->frame.previous, layout->frame.code,
                                 layout->frame.instruction};
    const uint32_t in_others[] = {
        layout->thread.next,       layout->thread.interpreter, layout->thread.handle,
        layout->thread.frame,      layout->frame.size,         layout->code.line_table,
        layout->string.other_text, layout->object.bytes,
    };
    bool fits = true;
    for (size_t i = 0; i < COUNT_OF(in_frame); i++)
        fits &= in_frame[i] + sizeof(uintptr_t) <= layout->frame.size;
    for (size_t i = 0; i < COUNT_OF(in_others); i++)
        fits &= in_others[i] + sizeof(uintptr_t) <= PYTHON_MOST_RECORD_SIZE;
    return fits && layout->code.bytecode <= PYTHON_MOST_RECORD_SIZE &&
           layout->frame.owner < layout->frame.size;
}

static bool read_description(uint32_t version, uintptr_t runtime, struct python_layout *layout) {
    enum { UTF8_FIELDS_SIZE = 16 };
    uint64_t words[WORD_COUNT];
    if (!sys_copy_memory(runtime, words, sizeof words) ||
        memcmp(words, "xdebugpy", sizeof *words) != 0 || words[WORD_VERSION] != version)
        return false;
    layout->is_free_threaded = words[WORD_FREE_THREADED] != 0;
    for (size_t i = 0; i < COUNT_OF(described); i++) {
        size_t word = described[i].word[layout->minor - FIRST_SELF_DESCRIBING];
        if (word != 0)
            *(uint32_t *)((char *)layout + described[i].field) += (uint32_t)words[word];
    }
    layout->string.other_text = layout->string.ascii_text + UTF8_FIELDS_SIZE;
    layout->string.kind_shift = layout->is_free_threaded && layout->minor >= 14 ? 8 : 2;
    return fits_the_copies(layout);
}

/* A version's layout is settled only with its first release candidate. */
bool python_layout_find(uint32_t version, uintptr_t runtime, struct python_layout *layout) {
    unsigned minor = version >> 16 & 0xff;
    if (version >> 24 != 3 || minor < OLDEST || minor > NEWEST ||
        (version & 0xffff) < RELEASE_CANDIDATE << 4)
        return false;
    if (minor < FIRST_SELF_DESCRIBING) {
        *layout = fixed_layouts[minor - OLDEST];
        return true;
    }
    *layout = (struct python_layout){.minor = minor};
    return read_description(version, runtime, layout);
}
