#include "agent/base/sys.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>

/* The kernel makes a thread's clock ids of its tid and these. */
enum { CPU_CLOCK_USER_TICKS = 1, CPU_CLOCK_EXACT = 2, CPU_CLOCK_OF_THREAD = 4 };

enum { MOST_PIECES = 32 };

static struct {
    _Atomic uint64_t forbidden[SYS_CALL_LIMIT / 64];
    int (*fast_clock)(clockid_t, struct timespec *);
    size_t page_size;
    _Atomic uint64_t random_state;
} sys;

void sys_init(void) {
    sys.page_size = getauxval(AT_PAGESZ);
    uint64_t random[2];
    memcpy(random, (const void *)getauxval(AT_RANDOM), sizeof random);
    /* These bytes are also the host's stack canary: keep only a mixture. */
    sys.random_state = random[0] * UINT64_C(0x9e3779b97f4a7c15) + random[1];
#ifdef __GLIBC__
    /* The clock_gettime of the host may be a fake one, which takes locks. */
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (vdso != NULL)
        sys.fast_clock = dlsym(vdso, ARCH_VDSO_CLOCK_GETTIME);
#else
    sys.fast_clock = clock_gettime;
#endif
}

void sys_forbid(long number) {
    sys.forbidden[number / 64] |= UINT64_C(1) << (number % 64);
}

bool sys_is_forbidden(long number) {
    return (sys.forbidden[number / 64] >> (number % 64) & 1) != 0;
}

long sys_call(long number, long first, long second, long third, long fourth, long fifth,
              long sixth) {
    if (sys_is_forbidden(number))
        return -EPERM;
    return arch_system_call(number, first, second, third, fourth, fifth, sixth);
}

int64_t sys_clock_ns(clockid_t clock) {
    struct timespec now = {0};
    return SYS(SYS_clock_gettime, clock, &now) == 0 ? sys_timespec_ns(now) : -1;
}

int64_t sys_fast_clock_ns(clockid_t clock) {
    struct timespec now;
    if (sys.fast_clock != NULL && sys.fast_clock(clock, &now) == 0)
        return sys_timespec_ns(now);
    return sys_clock_ns(clock);
}

int64_t sys_monotonic_ns(void) {
    return sys_fast_clock_ns(CLOCK_MONOTONIC);
}

static clockid_t thread_clock(uint32_t tid, unsigned kind) {
    return (clockid_t)(~tid << 3 | CPU_CLOCK_OF_THREAD | kind);
}

clockid_t sys_thread_cpu_clock(uint32_t tid) {
    return thread_clock(tid, CPU_CLOCK_EXACT);
}

int64_t sys_thread_cpu_ns(uint32_t tid) {
    return sys_clock_ns(sys_thread_cpu_clock(tid));
}

int64_t sys_thread_user_ticks_ns(uint32_t tid) {
    return sys_clock_ns(thread_clock(tid, CPU_CLOCK_USER_TICKS));
}

signal_mask sys_change_mask(int how, signal_mask mask) {
    signal_mask before = 0;
    SYS(SYS_rt_sigprocmask, how, &mask, &before, sizeof mask);
    return before;
}

void *sys_map(size_t size) {
    long address = SYS(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address < 0)
        return NULL;
    SYS(SYS_madvise, address, size, MADV_NOHUGEPAGE); /* most of it is never touched */
    return (void *)address;
}

size_t sys_page_size(void) {
    return sys.page_size;
}

long sys_stat(const char *path, struct stat *status) {
    return SYS(SYS_newfstatat, AT_FDCWD, path, status, 0);
}

/* The kernel reads the new mask before it finds that the operation is invalid. */
static bool page_is_readable(uintptr_t address) {
    uintptr_t page = address & ~(sys.page_size - 1);
    return page != 0 && SYS(SYS_rt_sigprocmask, -1, page, NULL, sizeof(signal_mask)) == -EINVAL;
}

bool sys_can_copy_memory(void) {
    return !sys_is_forbidden(SYS_process_vm_readv);
}

bool sys_copy_memory(uintptr_t address, void *out, size_t size) {
    if (!sys_can_copy_memory())
        return false;
    struct iovec local = {out, size};
    struct iovec remote = {(void *)address, size};
    long result = SYS(SYS_process_vm_readv, SYS(SYS_gettid), &local, 1, &remote, 1, 0);
    if (result < 0 && result != -EFAULT && result != -ENOMEM)
        sys_forbid(SYS_process_vm_readv);
    return result == (long)size;
}

bool sys_read_lasting_memory(uintptr_t address, void *out, size_t size) {
    if (address + size < address)
        return false;
    for (uintptr_t at = address; at < address + size; at = (at | (sys.page_size - 1)) + 1)
        if (!page_is_readable(at))
            return false;
    memcpy(out, (const void *)address, size);
    return true;
}

bool sys_read_memory(uintptr_t address, void *out, size_t size) {
    return sys_copy_memory(address, out, size) ||
           (!sys_can_copy_memory() && sys_read_lasting_memory(address, out, size));
}

/* The process writes to itself: the kernel pins each remote piece, but only copies a local one. */
size_t sys_read_pieces(uintptr_t address, size_t stride, void *out, size_t size, size_t count) {
    struct iovec pieces[MOST_PIECES];
    count = MIN(count, COUNT_OF(pieces));
    for (size_t i = 0; i < count; i++)
        pieces[i] = (struct iovec){(void *)(address + i * stride), size};
    struct iovec target = {out, count * size};
    long result = SYS(SYS_process_vm_writev, SYS(SYS_gettid), pieces, count, &target, 1, 0);
    return result > 0 ? (size_t)result / size : 0;
}

static size_t read_ranges_singly(const struct iovec *ranges, size_t count, char *out) {
    size_t size = 0;
    for (size_t i = 0; i < count; size += ranges[i++].iov_len)
        if (!sys_copy_memory((uintptr_t)ranges[i].iov_base, out + size, ranges[i].iov_len))
            break;
    return size;
}

size_t sys_read_ranges(const struct iovec *ranges, size_t count, void *out) {
    struct iovec target = {out, 0};
    for (size_t i = 0; i < count; i++)
        target.iov_len += ranges[i].iov_len;
    if (target.iov_len == 0)
        return 0;
    long result = SYS(SYS_process_vm_writev, SYS(SYS_gettid), ranges, count, &target, 1, 0);
    if (result >= 0 || result == -EFAULT)
        return (size_t)MAX(result, 0);
    sys_forbid(SYS_process_vm_writev);
    return read_ranges_singly(ranges, count, out);
}

long sys_write_quietly(int fd, const void *bytes, size_t size) {
    long result = SYS(SYS_write, fd, bytes, size);
    if (result == -EPIPE || result == -EFBIG) {
        signal_mask raised = SIGNAL_BIT(result == -EPIPE ? SIGPIPE : SIGXFSZ);
        SYS(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
    }
    return result;
}

/* splitmix64. The clock keeps forked children apart. */
uint64_t sys_random(void) {
    uint64_t value = atomic_fetch_add(&sys.random_state, UINT64_C(0x9e3779b97f4a7c15)) +
                     (uint64_t)sys_monotonic_ns();
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}
