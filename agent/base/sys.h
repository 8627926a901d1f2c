/* The agent's way into the kernel. These calls leave errno alone, are no cancellation points, pass
 * by other preloaded libraries, and return -errno. All but sys_init are signal-safe. */
#ifndef XAGENT_AGENT_BASE_SYS_H
#define XAGENT_AGENT_BASE_SYS_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>

#include "agent/base/arch.h"
#include "agent/shared/call_numbers.h"

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)
/* Each argument is evaluated once, and they nest. */
#define MIN(left, right) PICK(<, left, right, __COUNTER__)
#define MAX(left, right) PICK(>, left, right, __COUNTER__)
#define PICK(order, left, right, id) PICK_NAMED(order, left, right, id)
#define PICK_NAMED(order, left, right, id)                   \
    ({                                                       \
        __typeof__((left) + (right)) left_##id = (left);     \
        __typeof__((left) + (right)) right_##id = (right);   \
        left_##id order right_##id ? left_##id : right_##id; \
    })

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A signal mask as the kernel has it. */
typedef uint64_t signal_mask;
#define SIGNAL_BIT(number) ((signal_mask)1 << ((number)-1))

enum { SYS_CALL_LIMIT = 512 };

void sys_init(void);

/* SYS(number, ...) takes up to six arguments. A forbidden call fails with -EPERM. */
#define SYS(...) SYS_WITH_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_WITH_SIX(number, a, b, c, d, e, f, ...) \
    sys_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
long sys_call(long number, long first, long second, long third, long fourth, long fifth,
              long sixth);

/* For calls that a seccomp filter might answer by killing the host. */
void sys_forbid(long number);
bool sys_is_forbidden(long number);

/* Without a system call, where the kernel offers that. */
int64_t sys_fast_clock_ns(clockid_t clock);
int64_t sys_monotonic_ns(void);

/* Both return -1 if the clock cannot be read, as when its thread is gone. */
int64_t sys_clock_ns(clockid_t clock);
int64_t sys_thread_cpu_ns(uint32_t tid);

clockid_t sys_thread_cpu_clock(uint32_t tid);

/* The thread's user time as the tick has counted it. */
int64_t sys_thread_user_ticks_ns(uint32_t tid);

static inline struct timespec sys_timespec(int64_t ns) {
    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

static inline int64_t sys_timespec_ns(struct timespec time) {
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* Changes the thread's real mask, and returns the one before. */
signal_mask sys_change_mask(int how, signal_mask mask);

/* Zeroed memory, or NULL. */
void *sys_map(size_t size);

size_t sys_page_size(void);
long sys_stat(const char *path, struct stat *status);

/* Tests each page and then reads it, so it is only for memory that no other thread is likely to
 * take away. */
bool sys_read_lasting_memory(uintptr_t address, void *out, size_t size);

/* Fails instead of faulting. It is the one above where a filter forbids the kernel's copy. */
bool sys_read_memory(uintptr_t address, void *out, size_t size);

/* Has the kernel copy it, so it never faults. It always fails once sys_can_copy_memory is false. */
bool sys_copy_memory(uintptr_t address, void *out, size_t size);
bool sys_can_copy_memory(void);

/* The same for pieces that lie `stride` apart. Returns how many it has read, which may be none. */
size_t sys_read_pieces(uintptr_t address, size_t stride, void *out, size_t size, size_t count);

/* The same for any ranges, which it lays end to end. Returns how many bytes it has read before the
 * first that it could not. */
size_t sys_read_ranges(const struct iovec *ranges, size_t count, void *out);

static inline enum arch_position sys_position_of(const ucontext_t *context) {
    return arch_position_of(context, sys_read_memory);
}

/* The caller has all signals blocked. A SIGPIPE or SIGXFSZ that the write raises is taken back. */
long sys_write_quietly(int fd, const void *bytes, size_t size);

uint64_t sys_random(void);

#endif
