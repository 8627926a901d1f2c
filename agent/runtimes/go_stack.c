/* Go's table gives the size of each frame, which is all that most steps need. The rest is about
 * the few routines that move the stack pointer to another stack.
 *
 * In Go's words, a g is a goroutine and an m is a thread. Each m has a g0, whose stack is the
 * thread's own and runs the scheduler and all C code, and a curg, the user's goroutine. A g that
 * is not running has its registers in `sched`. */
#include "agent/runtimes/go_stack.h"

#include "agent/base/sys.h"
#include "agent/runtimes/go_program.h"

#ifdef __x86_64__
enum { WORD = sizeof(uintptr_t) };

/* The start of a g, which is the same from Go 1.18 to 1.26. */
struct goroutine {
    struct unwind_range stack;
    uintptr_t guards[2], panic, defer;
    uintptr_t m;
    uintptr_t sched_sp, sched_pc;
};

/* What one walk remembers in its cursor's notes. */
enum { NOTE_OUTER_CALLBACK_SP, NOTE_LEFT_GOROUTINE };

struct site {
    const struct go_program *program;
    struct go_function function;
    int32_t frame_size;
};

static bool find_site(const struct unwind_module *module, uintptr_t pc, bool exact,
                      struct site *site) {
    uintptr_t address = exact ? pc : pc - 1;
    site->program = go_program_of(module);
    return site->program != NULL &&
           go_table_find(&site->program->table, address, &site->function) &&
           go_table_frame_size(&site->program->table, &site->function, address, &site->frame_size);
}

static bool read_word(uintptr_t address, uintptr_t *word) {
    return sys_read_memory(address, word, sizeof *word);
}

/* Each is all zeros if the thread has none. */
struct thread_stacks {
    struct goroutine g0, curg;
};

static struct goroutine goroutine_at(uintptr_t pointer_address) {
    uintptr_t address = 0;
    struct goroutine goroutine;
    bool exists = read_word(pointer_address, &address) && address != 0 &&
                  sys_read_memory(address, &goroutine, sizeof goroutine);
    return exists ? goroutine : (struct goroutine){0};
}

static struct thread_stacks read_stacks(const struct go_program *program) {
    uintptr_t thread_pointer = 0;
    __asm__("mov %%fs:0, %0" : "=r"(thread_pointer));
    uintptr_t m = goroutine_at(thread_pointer + (uintptr_t)program->g_in_tls).m;
    if (m == 0)
        return (struct thread_stacks){0};
    return (struct thread_stacks){goroutine_at(m), goroutine_at(m + program->curg_in_m)};
}

static bool is_on(const struct goroutine *goroutine, uintptr_t sp) {
    return sp >= goroutine->stack.start && sp < goroutine->stack.end;
}

/* Steps to the caller, given the stack pointer that the frame has on its caller's stack. */
static enum unwind_resumption leave(const struct site *site, uintptr_t sp,
                                    struct unwind_cursor *frame) {
    uintptr_t return_at = sp + (uintptr_t)site->frame_size;
    uintptr_t record[2];
    if (site->frame_size < 0 || !sys_read_memory(return_at - WORD, record, sizeof record))
        return UNWIND_LOST;
    if (site->frame_size > 0)
        frame->fp = record[0];
    frame->pc = record[1];
    frame->sp = return_at + WORD;
    frame->exact = false;
    return UNWIND_RESUMED;
}

static enum unwind_resumption leave_for_goroutine(const struct site *site,
                                                  const struct goroutine *goroutine,
                                                  struct unwind_cursor *frame) {
    return is_on(goroutine, goroutine->sched_sp) ? leave(site, goroutine->sched_sp, frame)
                                                 : UNWIND_LOST;
}

/* Called on a system stack, it switches nothing and ends in a jump. */
static enum unwind_resumption from_systemstack(const struct site *site,
                                               struct unwind_cursor *frame) {
    struct thread_stacks stacks = read_stacks(site->program);
    if (frame->exact && frame->sp != stacks.g0.sched_sp)
        return leave(site, frame->sp, frame);
    return leave_for_goroutine(site, &stacks.curg, frame);
}

/* It gives up the goroutine, so the scheduler's stack begins here. */
static enum unwind_resumption from_mcall(const struct site *site, struct unwind_cursor *frame) {
    if (!frame->exact)
        return UNWIND_BEGAN_HERE;
    struct thread_stacks stacks = read_stacks(site->program);
    return is_on(&stacks.curg, frame->sp) ? leave(site, frame->sp, frame) : UNWIND_BEGAN_HERE;
}

/* From here on, curg is no longer the goroutine that entered the system stack. */
static enum unwind_resumption from_schedule(const struct site *site, struct unwind_cursor *frame) {
    frame->notes[NOTE_LEFT_GOROUTINE] = true;
    return leave(site, frame->sp, frame);
}

/* It grows the stack, which moves it, or else preempts the goroutine and is then like mcall. */
static enum unwind_resumption from_morestack(const struct site *site, struct unwind_cursor *frame) {
    struct goroutine curg = read_stacks(site->program).curg;
    if (is_on(&curg, frame->sp))
        return leave(site, frame->sp, frame);
    if (frame->notes[NOTE_LEFT_GOROUTINE] || curg.m == 0)
        return UNWIND_BEGAN_HERE;
    if (!is_on(&curg, curg.sched_sp))
        return UNWIND_LOST;
    frame->pc = curg.sched_pc;
    frame->sp = curg.sched_sp;
    frame->exact = false;
    return UNWIND_RESUMED;
}

/* Within asmcgocall itself, what it saves for its return may not be written yet. */
static enum unwind_resumption from_inside_asmcgocall(const struct site *site,
                                                     struct unwind_cursor *frame) {
    struct thread_stacks stacks = read_stacks(site->program);
    if (is_on(&stacks.curg, frame->sp))
        return leave(site, frame->sp, frame);
    uintptr_t largest_frame = site->program->g_in_c_frame + 3 * (uintptr_t)WORD;
    bool has_switched = stacks.g0.sched_sp - frame->sp <= largest_frame;
    return has_switched ? leave_for_goroutine(site, &stacks.curg, frame) : UNWIND_LOST;
}

/* It saves the goroutine and the depth in its stack, which a callback may move. If it was on a
 * system stack already, it saves no goroutine, and the stack pointer itself. */
static enum unwind_resumption from_asmcgocall(const struct site *site,
                                              struct unwind_cursor *frame) {
    if (frame->exact)
        return from_inside_asmcgocall(site, frame);
    struct {
        uintptr_t depth, g;
    } saved;
    struct unwind_range stack;
    if (!sys_read_memory(frame->sp + site->program->g_in_c_frame - WORD, &saved, sizeof saved))
        return UNWIND_LOST;
    if (saved.g == 0)
        return leave(site, saved.depth, frame);
    if (!sys_read_memory(saved.g, &stack, sizeof stack) || saved.depth > stack.end - stack.start)
        return UNWIND_LOST;
    return leave(site, stack.end - saved.depth, frame);
}

/* It has a frame on both stacks. g0's `sched` points to the innermost one on the system stack, and
 * the first word of each to the next. A panic drops them before it leaves the goroutine's. */
static enum unwind_resumption from_cgocallback(const struct site *site,
                                               struct unwind_cursor *frame) {
    struct thread_stacks stacks = read_stacks(site->program);
    if (!is_on(&stacks.curg, frame->sp))
        return leave(site, frame->sp, frame);
    uintptr_t *outer = &frame->notes[NOTE_OUTER_CALLBACK_SP];
    uintptr_t sp = *outer != 0 ? *outer : stacks.g0.sched_sp;
    struct go_function caller;
    bool is_found = read_word(sp, outer) && leave(site, sp, frame) == UNWIND_RESUMED &&
                    go_table_find(&site->program->table, frame->pc, &caller) &&
                    go_is_named(&caller, "crosscall2");
    return is_found ? UNWIND_RESUMED : UNWIND_LOST;
}

/* Its caller stands at an instruction like any other: one that a signal interrupted, whose handler
 * feigned this call, or one in a routine that has yet to switch stacks. */
static enum unwind_resumption to_exact_address(const struct site *site,
                                               struct unwind_cursor *frame) {
    enum unwind_resumption result = leave(site, frame->sp, frame);
    frame->exact = true;
    return result;
}

static bool is_in_prologue_or_epilogue(const struct site *site, uintptr_t pc) {
    enum { LONGEST_PROLOGUE = 14, ADD_TO_SP_SIZE = 4, POP_FP = 0x5d, RETURN = 0xc3 };
    if (site->frame_size == 0)
        return pc == site->function.start || *(const uint8_t *)pc == RETURN;
    int32_t later_size = 0;
    return pc - site->function.start < LONGEST_PROLOGUE || *(const uint8_t *)pc == POP_FP ||
           (go_table_frame_size(&site->program->table, &site->function, pc + ADD_TO_SP_SIZE,
                                &later_size) &&
            later_size == 0);
}

/* The other routines that move the stack pointer, as for a call of the vDSO, leave the frame
 * pointer on their frame, if they have one. */
static enum unwind_resumption from_moved_stack(const struct site *site,
                                               struct unwind_cursor *frame) {
    if (frame->exact && is_in_prologue_or_epilogue(site, frame->pc))
        return leave(site, frame->sp, frame);
    if (site->frame_size <= 0)
        return UNWIND_LOST;
    return leave(site, frame->fp + WORD - (uintptr_t)site->frame_size, frame);
}

typedef enum unwind_resumption crossing(const struct site *site, struct unwind_cursor *frame);

/* NULL for an ordinary function. */
static crossing *crossing_of(const struct site *site) {
    static const struct {
        const char *name;
        bool writes_sp; /* which tells it from a wrapper of the same name */
        crossing *cross;
    } routines[] = {
        {"runtime.asmcgocall", true, from_asmcgocall},
        {"runtime.cgocallback", true, from_cgocallback},
        {"runtime.systemstack", true, from_systemstack},
        {"runtime.mcall", true, from_mcall},
        {"runtime.morestack", true, from_morestack},
        {"runtime.schedule", false, from_schedule},
        {"runtime.asyncPreempt", false, to_exact_address},
        {"runtime.sigpanic", false, to_exact_address},
        {"runtime.sigpanic0", false, to_exact_address},
        {"gosave_systemstack_switch", false, to_exact_address},
    };
    bool writes_sp = (site->function.flags & GO_FUNCTION_WRITES_SP) != 0;
    for (size_t i = 0; i < COUNT_OF(routines); i++)
        if (routines[i].writes_sp == writes_sp && go_is_named(&site->function, routines[i].name))
            return routines[i].cross;
    return writes_sp ? from_moved_stack : NULL;
}

enum unwind_code go_describe_code(const struct unwind_module *module, uintptr_t pc, bool exact,
                                  size_t *frame_size) {
    struct site site;
    if (!find_site(module, pc, exact, &site) || site.frame_size < 0)
        return UNWIND_CODE_UNKNOWN;
    /* Go's own walks end at its signal handler. Ours go on to what it interrupted. */
    if ((site.function.flags & GO_FUNCTION_IS_FIRST_FRAME) != 0 &&
        !go_is_named(&site.function, "runtime.sigtramp"))
        return UNWIND_CODE_OUTERMOST;
    *frame_size = (size_t)site.frame_size;
    return crossing_of(&site) != NULL ? UNWIND_CODE_SPECIAL : UNWIND_CODE_PLAIN;
}

enum unwind_resumption go_resume(const struct unwind_module *module, struct unwind_cursor *frame) {
    struct site site;
    if (!find_site(module, frame->pc, frame->exact, &site))
        return UNWIND_LOST;
    const struct go_program *program = site.program;
    crossing *cross = crossing_of(&site);
    bool knows_layout =
        program->g_in_tls != 0 && program->curg_in_m != 0 && program->g_in_c_frame != 0;
    return cross != NULL && knows_layout ? cross(&site, frame) : UNWIND_LOST;
}
#endif
