/* The outermost frame of a threading.Thread is its method _bootstrap, whose first local is self. */
#include "agent/runtimes/python/thread_name.h"

#include "agent/runtimes/python/attribute.h"
#include "agent/runtimes/script_codes.h"
#include "agent/shared/string_buffer.h"

enum {
    MOST_TRIES = 4, /* a walk may come while the frame or the instance is being changed */
    LOCALS_IN_3_9 = 360,
    LOCALS_IN_3_10 = 352,
    REFERENCE_TAG_MASK = 3,
};

static bool is_bootstrap(const struct python_layout *layout, unwind_frame frame) {
    if (frame == 0)
        return false;
    const struct writer_script_code *code = script_codes_get(writer_script_frame_code(frame));
    return strcmp(code->name, layout->minor < 11 ? "_bootstrap" : "Thread._bootstrap") == 0 &&
           string_ends_with(code->file, "threading.py");
}

static uintptr_t first_local(const struct python_layout *layout, uintptr_t frame) {
    size_t offset = layout->minor == 9    ? LOCALS_IN_3_9
                    : layout->minor == 10 ? LOCALS_IN_3_10
                                          : layout->frame.size;
    return python_word_at(frame + offset) & ~(uintptr_t)REFERENCE_TAG_MASK;
}

/* Not inlined, so that other walks do not touch this much stack. */
static __attribute__((noinline)) void read_name(const struct python_layout *layout, uintptr_t frame,
                                                struct runtime_thread *thread) {
    char name[PYTHON_UTF8_SIZE];
    if (!python_attribute_read_string(layout, first_local(layout, frame), "_name", name))
        return;
    size_t size = strnlen(name, sizeof thread->name - 1);
    while (size > 0 && ((uint8_t)name[size] & 0xc0) == 0x80) /* cut between letters */
        size--;
    memcpy(thread->name, name, size);
    thread->name[size] = '\0';
    thread->has_name = size > 0;
    thread->name_tries = MOST_TRIES;
}

void python_thread_name_learn(const struct python_layout *layout, const struct python_chain *chain,
                              struct runtime_thread *thread) {
    if (thread->name_tries >= MOST_TRIES || chain->is_cut)
        return;
    thread->name_tries++;
    if (is_bootstrap(layout, chain->frames[chain->depth - 1].script))
        read_name(layout, chain->outermost, thread);
}
