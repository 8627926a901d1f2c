/* Finds system calls by their instruction, in made-up code and contexts. */
#include "agent/base/arch_x86_64_calls.h"

#ifdef __x86_64__
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "tests/unit/check.h"

enum { PAGE = 4096, NOP = 0x90 };

/* The only page that can be read. It is nowhere near its address, so a direct read would fault. */
static uint8_t page[PAGE];
static uintptr_t page_address = PAGE;
static unsigned reads;

static bool read_memory(uintptr_t address, void *out, size_t size) {
    reads++;
    if (address < page_address || address + size > page_address + PAGE)
        return false;
    memcpy(out, page + (address - page_address), size);
    return true;
}

/* Makes a new page, with code that ends at an offset. */
static void place(const char *code, size_t size, size_t end) {
    page_address += 2 * PAGE;
    memset(page, NOP, sizeof page);
    memcpy(page + end - size, code, size);
}
#define PLACE(code, end) place(code, sizeof(code) - 1, end)

static enum arch_position position_at(size_t offset, long rax) {
    ucontext_t context = {0};
    context.uc_mcontext.gregs[REG_RIP] = (greg_t)page_address + (greg_t)offset;
    context.uc_mcontext.gregs[REG_RAX] = rax;
    return arch_position_by_instruction(&context, read_memory);
}

static void a_call_is_found_anywhere_in_a_page(void) {
    for (size_t end = SYSCALL_INSTRUCTION_SIZE; end <= PAGE; end++) {
        PLACE("\x0f\x05", end);
        CHECK(position_at(end, -EINTR) == ARCH_IN_INTERRUPTED_CALL);
        CHECK(position_at(end, 0) == ARCH_AFTER_CALL);
        CHECK(position_at(end - 2, SYS_futex) == ARCH_IN_RESTARTED_CALL);
        CHECK(position_at(end - 2, SYS_getpid) == ARCH_IN_USER_CODE);
        CHECK(position_at(end + 1, -EINTR) == ARCH_IN_USER_CODE);
    }
}

static void other_instructions_with_the_same_ending_are_no_calls(void) {
    PLACE("\xc6\x04\x0f\x05", 100); /* movb $5, (%rdi,%rcx) */
    CHECK(position_at(100, 0) == ARCH_IN_USER_CODE);
    PLACE("\xb8\x00\x00\x0f\x05", 100); /* mov $0x50f0000, %eax */
    CHECK(position_at(100, 0x50f0000) == ARCH_IN_USER_CODE);
    PLACE("\xb8\x27\x00\x00\x00\x0f\x05", 100); /* mov $39, %eax; syscall */
    CHECK(position_at(100, 1234) == ARCH_AFTER_CALL);
}

static void code_that_cannot_be_read_is_user_code(void) {
    CHECK(position_at(PAGE + 100, -EINTR) == ARCH_IN_USER_CODE);
    CHECK(position_at(PAGE + 100, SYS_read) == ARCH_IN_USER_CODE);
}

static void plain_code_is_seldom_read_but_a_change_is_noticed(void) {
    PLACE("\x90", 100);
    reads = 0;
    for (size_t i = 0; i < 1000; i++)
        CHECK(position_at(10 + i % 400, SYS_read) == ARCH_IN_USER_CODE);
    CHECK(reads <= 20);
    page[100] = 0x0f;
    page[101] = 0x05;
    CHECK(position_at(102, -EINTR) == ARCH_IN_INTERRUPTED_CALL);
    for (int i = 0; position_at(100, SYS_read) != ARCH_IN_RESTARTED_CALL; i++)
        CHECK(i < 100);
}
#endif

int main(void) {
#ifdef __x86_64__
    a_call_is_found_anywhere_in_a_page();
    other_instructions_with_the_same_ending_are_no_calls();
    code_that_cannot_be_read_is_user_code();
    plain_code_is_seldom_read_but_a_change_is_noticed();
#endif
    return 0;
}
