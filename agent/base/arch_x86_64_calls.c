/* Code is never read directly: it may be execute-only, or the thread may be about to fault on it.
 * A careful read costs a system call, so blocks of code without a syscall instruction are
 * remembered, and most samples land in one of those. */
#include "agent/base/arch_x86_64_calls.h"

#ifdef __x86_64__
#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "unwind/unwind.h"

enum {
    SMALLEST_PAGE_SIZE = 4096,
    BLOCK_SIZE = 512,
    BLOCK_SLOT_BITS = 12,
    /* Other code may take a block's place, so what is known of it wears out. */
    USES_OF_A_BLOCK = 64,
    LEAD_SIZE = 48,
};

/* A block's address, plus the uses that are left. A race costs no more than a read. */
static _Atomic uintptr_t plain_blocks[1 << BLOCK_SLOT_BITS];

static bool is_syscall(const uint8_t *code) {
    return code[0] == 0x0f && code[1] == 0x05;
}

static bool read_finds_no_syscall(uintptr_t block, arch_memory_reader *read_memory) {
    uint8_t code[BLOCK_SIZE];
    if (!read_memory(block, code, sizeof code))
        return true;
    for (size_t i = 0; i + SYSCALL_INSTRUCTION_SIZE <= sizeof code; i++)
        if (is_syscall(code + i))
            return false;
    return true;
}

/* True only if no syscall instruction starts or ends at the address. */
static bool is_in_plain_block(uintptr_t address, arch_memory_reader *read_memory) {
    uintptr_t offset = address % BLOCK_SIZE;
    if (offset < SYSCALL_INSTRUCTION_SIZE || offset > BLOCK_SIZE - SYSCALL_INSTRUCTION_SIZE)
        return false;
    uintptr_t block = address - offset;
    _Atomic uintptr_t *slot =
        &plain_blocks[block / BLOCK_SIZE * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BLOCK_SLOT_BITS)];
    uintptr_t uses = atomic_load_explicit(slot, memory_order_relaxed) - block;
    if (uses == 0 || uses > USES_OF_A_BLOCK) {
        if (!read_finds_no_syscall(block, read_memory))
            return false;
        uses = USES_OF_A_BLOCK;
    }
    atomic_store_explicit(slot, block + uses - 1, memory_order_relaxed);
    return true;
}

/* The kernel restarts a call by putting back the instruction's address and the call's number, so a
 * thread that is only about to make the call looks the same. These are the calls that sleep and are
 * restarted after a handler; with any other number, the thread has yet to make it. */
static bool is_restartable(greg_t number) {
    enum { FUTEX_WAITV = 449, FUTEX_WAIT = 455 }; /* newer than some systems' headers */
    static const short numbers[] = {
        SYS_read,    SYS_readv,        SYS_pread64,         SYS_preadv,    SYS_preadv2,  SYS_write,
        SYS_writev,  SYS_pwrite64,     SYS_pwritev,         SYS_pwritev2,  SYS_open,     SYS_openat,
        SYS_creat,   SYS_ioctl,        SYS_fcntl,           SYS_flock,     SYS_sendfile, SYS_splice,
        SYS_tee,     SYS_vmsplice,     SYS_connect,         SYS_accept,    SYS_accept4,  SYS_sendto,
        SYS_sendmsg, SYS_sendmmsg,     SYS_recvfrom,        SYS_recvmsg,   SYS_recvmmsg, SYS_wait4,
        SYS_waitid,  SYS_mq_timedsend, SYS_mq_timedreceive, SYS_getrandom, SYS_syslog,   SYS_futex,
        FUTEX_WAITV, FUTEX_WAIT};
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++)
        if (numbers[i] == number)
            return true;
    return false;
}

/* Another instruction may end in the same two bytes, but hardly with this error in rax. */
static bool follows_syscall(uintptr_t address, bool has_failed, arch_memory_reader *read_memory) {
    uint8_t code[LEAD_SIZE + SYSCALL_INSTRUCTION_SIZE];
    size_t size = sizeof code;
    if (!read_memory(address - size, code, size)) {
        size = address % SMALLEST_PAGE_SIZE; /* the page before may be missing */
        if (size < SYSCALL_INSTRUCTION_SIZE || size >= sizeof code ||
            !read_memory(address - size, code, size))
            return false;
    }
    size_t lead_size = size - SYSCALL_INSTRUCTION_SIZE;
    return is_syscall(code + lead_size) &&
           (has_failed || unwind_x86_64_ends_on_boundary(code, lead_size));
}

enum arch_position arch_position_by_instruction(const ucontext_t *context,
                                                arch_memory_reader *read_memory) {
    uintptr_t address = (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
    greg_t rax = context->uc_mcontext.gregs[REG_RAX];
    bool has_failed = rax == -EINTR;
    if (!has_failed && is_in_plain_block(address, read_memory))
        return ARCH_IN_USER_CODE;
    uint8_t next[SYSCALL_INSTRUCTION_SIZE];
    if (is_restartable(rax) && read_memory(address, next, sizeof next) && is_syscall(next))
        return ARCH_IN_RESTARTED_CALL;
    if (!follows_syscall(address, has_failed, read_memory))
        return ARCH_IN_USER_CODE;
    return has_failed ? ARCH_IN_INTERRUPTED_CALL : ARCH_AFTER_CALL;
}
#endif
