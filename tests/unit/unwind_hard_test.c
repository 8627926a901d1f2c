/* Frames that no plain rule describes: hard tables, and generated code without any. */
#include "tests/unit/check.h"
#include "tests/unit/unwind_space.h"
#include "unwind/library.h"
#include "unwind/library_imports.h"

#ifdef __x86_64__
#include <linux/seccomp.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CAPACITY = 64, PAGE = 4096, THREADS = 8, WALKS_A_THREAD = 3000, PROLOGUE_SIZE = 17 };

typedef void callback(void);
typedef void relay(callback *function, uintptr_t argument);

/* Each moves the stack by an amount that only its table's rule can undo, then calls back. */
relay base_in_rbx, base_in_memory, base_by_branching, base_by_endless_loop, clobber_rbx;
relay sp_by_its_own_rule, remembering_without_end;

__asm__(".macro begin name\n"
        "\\name: .cfi_startproc\n"
        "  push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16\n"
        "  mov %rsp, %rbx; sub $72, %rsp; and $-64, %rsp; mov %rbx, 8(%rsp)\n"
        ".endm\n"
        ".macro finish\n"
        "  call *%rdi\n"
        "  mov 8(%rsp), %rsp; .cfi_def_cfa %rsp, 16\n"
        "  pop %rbx; .cfi_def_cfa_offset 8\n"
        "  ret; .cfi_endproc\n"
        ".endm\n"
        ".pushsection .text\n"
        "begin base_in_rbx; .cfi_def_cfa_register %rbx; finish\n"
        /* *(rsp + 8) + 16, as in OpenSSL */
        "begin base_in_memory; .cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 16; finish\n"
        /* rbx + 16, then a jump over a negation */
        "begin base_by_branching; .cfi_escape 0x0f, 6, 0x73, 16, 0x2f, 1, 0, 0x1f; finish\n"
        "begin base_by_endless_loop; .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff; finish\n"
        /* The base is 64 too high, and the rules make up for it: sp is rbx + 16. */
        "begin sp_by_its_own_rule; .cfi_def_cfa %rbx, 80; .cfi_offset %rbx, -80\n"
        "  .cfi_offset %rip, -72; .cfi_escape 0x16, 7, 2, 0x73, 16; finish\n"
        "begin remembering_without_end; .rept 20000; .cfi_escape 0x0a; .endr; finish\n"
        "clobber_rbx: .cfi_startproc\n"
        "  push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16\n"
        "  mov $1, %ebx; call *%rdi\n"
        "  pop %rbx; .cfi_def_cfa_offset 8\n"
        "  ret; .cfi_endproc\n"
        ".popsection");

static struct unwind_space space;
static unwind_frame frames[CAPACITY];
static struct unwind_result result;

static __attribute__((noinline)) void sample(void) {
    ucontext_t context;
    getcontext(&context);
    result = unwind_walk(&space, &context, frames, CAPACITY);
}

static void sample_with_other_rbx(void) {
    clobber_rbx(sample, 0);
    __asm__ volatile("");
}

/* True if the walk is complete, and has this function's caller `position` frames from the leaf. */
static __attribute__((noinline)) bool crosses(relay *middle, callback *function, uintptr_t argument,
                                              size_t position) {
    middle(function, argument);
    return result.stop == UNWIND_STOP_COMPLETE && result.depth > position &&
           test_space_address(frames[position]) == (uintptr_t)__builtin_return_address(0);
}

static void hard_table_is_followed(relay *middle) {
    CHECK(crosses(middle, sample, 0, 3));
    CHECK(crosses(middle, sample_with_other_rbx, 0, 5));
}

static void endless_expression_ends_the_walk(void) {
    CHECK(!crosses(base_by_endless_loop, sample, 0, 3));
    CHECK(result.stop == UNWIND_STOP_UNSUPPORTED && result.depth == 2);
}

static void sample_through_libunwind(void) {
    base_by_branching(sample, 0);
}

static void walk_stays_within_its_stated_stack(void) {
    enum { STATED = 24 << 10, PAINT = 0xa5 };
    static unsigned char stack[4 * STATED];
    static ucontext_t caller;
    static ucontext_t callee;
    memset(stack, PAINT, sizeof stack);
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    makecontext(&callee, sample_through_libunwind, 0);
    swapcontext(&caller, &callee);
    CHECK(result.stop == UNWIND_STOP_COMPLETE);
    for (size_t i = 0; i < sizeof stack - STATED; i++)
        CHECK(stack[i] == PAINT);
}

static void passes_in_a_child(callback *test) {
    pid_t child = fork();
    if (child == 0) {
        unwind_after_fork();
        test();
        syscall(SYS_exit, 0);
    }
    int status = 1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* In strict mode the kernel kills for all but read, write and exit. It cannot be added to a filter,
 * as containers have. */
static void sample_without_system_calls(void) {
    ucontext_t context;
    getcontext(&context);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
        dprintf(1, "skipped in part: strict seccomp is not available\n");
    result = unwind_walk(&space, &context, frames, CAPACITY);
}

static void libunwind_makes_no_system_call(void) {
    CHECK(crosses(base_by_branching, sample_without_system_calls, 0, 3));
}

static void *walk_often(void *unused) {
    struct unwind_space own_space = test_space();
    ucontext_t context;
    getcontext(&context);
    for (int i = 0; i < WALKS_A_THREAD; i++) {
        unwind_frame own_frames[CAPACITY];
        CHECK(unwind_walk(&own_space, &context, own_frames, CAPACITY).stop == UNWIND_STOP_COMPLETE);
    }
    return unused;
}

static void *walk_often_through_libunwind(void *unused) {
    base_by_branching((callback *)(void *)walk_often, 0);
    return unused;
}

static void threads_share_libunwind(void) {
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, walk_often_through_libunwind, NULL) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void libunwind_retires_before_its_memory_runs_out(void) {
    struct row row;
    struct unwind_module module;
    uintptr_t address = (uintptr_t)remembering_without_end + PROLOGUE_SIZE;
    CHECK(space.find_module(address, false, &module));
    CHECK(library_find_row(&module, address, &row) == ROW_MALFORMED && !library_is_usable());
}

static void libunwind_is_retired(void) {
    CHECK(!library_is_usable());
}

static void child_never_waits_for_a_lock_that_was_held_at_fork(void) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    __typeof__(pthread_mutex_lock) *lock = library_imports_find("pthread_mutex_lock");
    __typeof__(pthread_mutex_unlock) *unlock = library_imports_find("pthread_mutex_unlock");
    lock(&mutex);
    passes_in_a_child(libunwind_is_retired);
    unlock(&mutex);
    CHECK(library_is_usable());
}

static relay *generate(const uint8_t *code, size_t size) {
    void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, size);
    CHECK(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0);
    return (relay *)page;
}

static void generated_code_is_crossed_by_frame_pointer(void) {
    /* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret $0, which no scan follows */
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc2, 0, 0};
    relay *middle = generate(code, sizeof code);
    CHECK(crosses(middle, sample, 0, 3) && frames[1] == (uintptr_t)middle + 6);
    test_space_init(UNWIND_DWARF);
    CHECK(!crosses(middle, sample, 0, 3));
    CHECK(result.stop == UNWIND_STOP_NO_TABLE && result.depth == 2);
    test_space_init(UNWIND_AUTO);
}

static void frameless_generated_code_hides_no_caller(void) {
    /* push %rax; call *%rdi; pop %rax; ret */
    static const uint8_t code[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};
    CHECK(crosses(generate(code, sizeof code), sample, 0, 3));
}

extern char _start[];

static __attribute__((noinline)) void garbage_in_rbp_is_never_complete(void) {
    /* push %rbp; mov %rsi, %rbp; call *%rdi; pop %rbp; ret $0 */
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xf5, 0xff, 0xd7, 0x5d, 0xc2, 0, 0};
    relay *middle = generate(code, sizeof code);
    uintptr_t cycle[] = {(uintptr_t)cycle, (uintptr_t)middle + 6};
    uintptr_t pointer_into_entry[] = {0, (uintptr_t)_start + 2};
    const uintptr_t values[] = {
        0,
        8,
        UINTPTR_MAX - 7,
        (uintptr_t)mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        (uintptr_t)cycle,
        (uintptr_t)cycle + 3,
        (uintptr_t)pointer_into_entry,
        space.stacks[0].start,
        space.stacks[0].end - 8,
        /* A real record, but of a function further out. */
        (uintptr_t)__builtin_frame_address(0),
    };
    for (size_t i = 0; i < sizeof values / sizeof values[0]; i++) {
        crosses(middle, sample, values[i], 3);
        CHECK(result.stop == UNWIND_STOP_NO_TABLE && result.depth <= 3);
    }
}

static void hard_tables_are_followed(enum unwind_mode mode) {
    test_space_init(mode);
    hard_table_is_followed(base_in_rbx);
    hard_table_is_followed(base_in_memory);
    hard_table_is_followed(sp_by_its_own_rule);
    endless_expression_ends_the_walk();
}

int main(void) {
    space = test_space();
    hard_tables_are_followed(UNWIND_DWARF);
    hard_table_is_followed(base_by_branching);
    passes_in_a_child(libunwind_makes_no_system_call);
    passes_in_a_child(libunwind_retires_before_its_memory_runs_out);
    child_never_waits_for_a_lock_that_was_held_at_fork();
    walk_stays_within_its_stated_stack();
    threads_share_libunwind();
    CHECK(test_space_decodings == 0);

    hard_tables_are_followed(UNWIND_AUTO);
    CHECK(test_space_decodings > 0);
    CHECK(!crosses(base_by_branching, sample, 0, 3) && result.stop == UNWIND_STOP_UNSUPPORTED);
    generated_code_is_crossed_by_frame_pointer();
    frameless_generated_code_hides_no_caller();
    garbage_in_rbp_is_never_complete();
    return 0;
}
#else
int main(void) {
    puts("skipped: the frames are written for x86-64");
    return 0;
}
#endif
