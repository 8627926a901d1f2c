/* The state of one walk, shared by its parts. Signal-safe.
 *
 * A stack is complete only if it ends at a frame that its table marks as the first, or at a known
 * entry: the loader's or the program's _start, a fiber's, a goroutine's, or musl's callers of main
 * and of a thread's routine. */
#ifndef XAGENT_UNWIND_WALK_H
#define XAGENT_UNWIND_WALK_H

#include "unwind/rule_cache.h"
#include "unwind/step.h"

enum { REMEMBERED_MODULES = 4 };

/* What is known about the code at a frame's pc. */
struct place {
    const struct unwind_module *module; /* NULL outside any */
    unwind_rule rule;
    rule_slot slot;
};

struct walk {
    unwind_frame *frames;
    uintptr_t *stack_pointers; /* of the frames; may be NULL */
    size_t depth;
    size_t capacity;
    bool keeps_all_registers;
    unsigned stack_switches;
    unsigned scans_left;   /* of generated code */
    unsigned rescans_left; /* of a file's */
    size_t depth_at_guess; /* when a file's code was last left by its frame pointer, or 0 */
    unsigned modules_found;
    unwind_rule trampoline_rule; /* of the last one that was scanned */
    uintptr_t trampoline_caller; /* 0 if there was none */
    uintptr_t runtime_notes[UNWIND_NOTES];
    struct place place;
    struct registers registers;
    struct unwind_module modules[REMEMBERED_MODULES];
    struct memory memory;
};

/* Adding this to a return address in the module gives its frame. */
static inline uintptr_t walk_frame_offset(const struct unwind_module *module) {
    return ((uintptr_t)module->id << UNWIND_FRAME_MODULE_SHIFT) - module->bias;
}

/* Sets walk->place for the current registers. Returns false if no call can have left that pc.
 * `guessed` says that no table vouched for the step that led here. */
bool walk_locate(struct walk *walk, bool guessed);
void walk_write_frame(struct walk *walk);

/* For a return address that is null or was planted. */
bool walk_is_at_fiber_start(struct walk *walk);

/* The hot loops. They write as many frames as they easily can, which may be none. */
void walk_follow_cached_rules(struct walk *walk);
void walk_follow_records(struct walk *walk);

/* Each takes one step and locates the caller, but does not write its frame. */
enum step_result walk_follow_rule(struct walk *walk);
enum step_result walk_follow_table(struct walk *walk);
enum step_result walk_follow_frame_pointer(struct walk *walk);
enum step_result walk_follow_blindly(struct walk *walk);

#endif
