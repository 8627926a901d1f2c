/* What newer aarch64 CPUs bring: frames whose size depends on the length of SVE vectors, signing
 * with the program counter, and checked branch targets. Runs under qemu. */
#ifdef __aarch64__
#include <arm_sve.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "agent/base/arch.h"
#include "tests/unit/check.h"
#include "tests/unit/unwind_space.h"
#undef ARCH_RED_ZONE /* the unwinder has its own */
#include "unwind/row.h"

enum { CAPACITY = 32 };

static struct unwind_result walk;

__attribute__((noipa)) static void take_walk(void *unused) {
    (void)unused;
    struct unwind_space space = test_space();
    ucontext_t context;
    getcontext(&context);
    unwind_frame frames[CAPACITY];
    walk = unwind_walk(&space, &context, frames, CAPACITY);
}

__attribute__((noipa)) static void with_a_vector_on_the_stack(void) {
    svint64_t vector = svdup_s64(1);
    take_walk(&vector);
    CHECK(svaddv(svptrue_b64(), vector) == (int64_t)svcntd());
}

/* Older linkers refuse the opcode, so the table is made here. */
static void signing_with_the_program_counter_is_understood(void) {
    static const uint8_t code[] = {0x2c, /* the base is sp + 16 */ 0x0c, ARCH_SP, 16};
    struct fde fde = {.end = 4, .return_column = ARCH_RETURN};
    fde.instructions = (struct cursor){(uintptr_t)code, (uintptr_t)code + sizeof code, false};
    struct row row;
    CHECK(row_find(&fde, 0, &row) && row.base_register == ARCH_SP && row.base_offset == 16);
}

static volatile bool was_entered;

void signal_entry(int number);
ARCH_SIGNAL_ENTRY(signal_entry, on_signal);
__attribute__((used)) arch_signal_function on_signal;

struct arch_jump on_signal(int number, siginfo_t *info, ucontext_t *context, uintptr_t frame) {
    (void)number, (void)info, (void)context, (void)frame;
    was_entered = true;
    return (struct arch_jump){0};
}

static void a_signal_may_enter_a_guarded_page(void) {
    void *page = (void *)((uintptr_t)signal_entry & -getauxval(AT_PAGESZ));
    CHECK(signal(SIGUSR1, signal_entry) != SIG_ERR);
    CHECK(mprotect(page, 1, PROT_READ | PROT_EXEC | PROT_BTI) == 0);
    CHECK(raise(SIGUSR1) == 0 && was_entered);
    CHECK(mprotect(page, 1, PROT_READ | PROT_EXEC) == 0);
}

int main(void) {
    test_space_init(UNWIND_AUTO);
    take_walk(NULL);
    size_t depth = walk.depth;
    with_a_vector_on_the_stack();
    CHECK(walk.stop == UNWIND_STOP_COMPLETE && walk.depth == depth + 1);
    signing_with_the_program_counter_is_understood();
    a_signal_may_enter_a_guarded_page();
    return 0;
}
#endif
