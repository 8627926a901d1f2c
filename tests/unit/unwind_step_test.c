/* Traps after every instruction and compares the walk with a shadow stack, which is kept by
 * watching calls and so owes nothing to unwind tables. */
#include "tests/unit/check.h"
#include "tests/unit/unwind_space.h"

#ifdef __x86_64__
#include <dlfcn.h>
#include <glob.h>
#include <libgen.h>
#include <pthread.h>
#include <signal.h>

enum { CAPACITY = 128, TRAP_FLAG = 0x100, LONGEST_INSTRUCTION = 15, STACK_SIZE = 16 << 20 };

struct call {
    uintptr_t slot;
    uintptr_t return_address;
};

static struct unwind_space space;
static struct call shadow[CAPACITY];
static size_t shadow_depth;
static uintptr_t last_pc, last_sp;
static size_t outer_depth, steps, cut_steps;
static const char *subject;

static void update_shadow(uintptr_t pc, uintptr_t sp) {
    while (shadow_depth > 0 && shadow[shadow_depth - 1].slot < sp)
        shadow_depth--;
    if (sp == last_sp - sizeof sp) {
        uintptr_t top = *(const uintptr_t *)sp;
        bool jumped = pc != top;
        if (jumped && top > last_pc && top - last_pc <= LONGEST_INSTRUCTION)
            shadow[shadow_depth++] = (struct call){sp, top};
    }
    last_pc = pc;
    last_sp = sp;
}

static bool matches_shadow(const unwind_frame *frames, struct unwind_result result) {
    for (size_t i = 1; i <= shadow_depth && i < result.depth; i++)
        if (test_space_address(frames[i]) != shadow[shadow_depth - i].return_address)
            return false;
    return result.stop != UNWIND_STOP_COMPLETE || result.depth == outer_depth + shadow_depth;
}

static void describe(const char *verdict, const unwind_frame *frames, struct unwind_result result) {
    fprintf(stderr, "%s: %s, stop %d:", subject, verdict, result.stop);
    for (size_t i = 0; i < result.depth; i++)
        fprintf(stderr, " %lx", frames[i]);
    fprintf(stderr, "\n");
}

static void on_trap(int number, siginfo_t *info, void *argument) {
    (void)number, (void)info;
    const ucontext_t *context = argument;
    update_shadow(context->uc_mcontext.gregs[REG_RIP], context->uc_mcontext.gregs[REG_RSP]);
    /* Once as the rules are learned, and once from the cache. */
    for (int round = 0; round < 2; round++) {
        unwind_frame frames[CAPACITY];
        struct unwind_result result = unwind_walk(&space, context, frames, CAPACITY);
        if (outer_depth == 0)
            outer_depth = result.depth;
        CHECK(frames[0] & UNWIND_FRAME_EXACT);
        if (!matches_shadow(frames, result)) {
            describe("wrong", frames, result);
            exit(1);
        }
        if (!test_space_is_whole(result) && cut_steps++ < 20)
            describe("cut", frames, result);
    }
    steps++;
}

static inline __attribute__((always_inline)) void set_trap_flag(bool on) {
    uint64_t flags = __builtin_ia32_readeflags_u64();
    __builtin_ia32_writeeflags_u64(on ? flags | TRAP_FLAG : flags & ~(uint64_t)TRAP_FLAG);
}

/* The frame pointer keeps this frame's rule true while the flags are on the stack. */
static __attribute__((noinline)) void trace(void (*function)(void)) {
    volatile uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    (void)frame;
    shadow_depth = 0;
    outer_depth = 0;
    last_sp = 0;
    set_trap_flag(true);
    __asm__ volatile("nop"); /* the first trap comes one instruction late */
    function();
    set_trap_flag(false);
}

static void *library;

static void close_library(void) {
    dlclose(library);
}

static void every_instruction_unwinds(const char *path) {
    subject = path;
    steps = 0;
    library = dlopen(path, RTLD_LAZY);
    CHECK(library != NULL);
    space = test_space();
    trace((void (*)(void))dlsym(library, "shapes_run"));
    CHECK(steps > 1000);
    CHECK(cut_steps == 0);
}

static void *run_cases(void *program) {
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/unwind_shapes.*.so", dirname(program));
    glob_t paths;
    CHECK(glob(pattern, 0, NULL, &paths) == 0 && paths.gl_pathc >= 8);
    for (size_t i = 0; i < paths.gl_pathc; i++)
        every_instruction_unwinds(paths.gl_pathv[i]);
    globfree(&paths);
    /* Runs _fini and crtstuff, which have no tables. */
    trace(close_library);
    CHECK(cut_steps == 0);
    return NULL;
}

int main(int argc, char **argv) {
    (void)argc;
    test_space_init(test_space_mode());
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, run_cases, argv[0]) == 0);
    return pthread_join(thread, NULL);
}
#else
int main(void) {
    puts("skipped: only x86-64 lets a program single-step itself");
    return 0;
}
#endif
