/* The call alone does not tell: a Mutex waits while its word is 2, and so does a Condvar that has
 * been notified twice. But the standard library inlines the call into each of them, so the code
 * before it does. A Mutex passes the 2 as a constant, and an RwLock masks its count of readers.
 * Where the call is in a function of its own, as in Debian's Rust 1.63, that one's caller tells. */
#include "agent/runtimes/rust_locks.h"

#include <stdatomic.h>
#include <string.h>

#include "agent/base/sys.h"

enum site { SITE_OTHER, SITE_MUTEX, SITE_RWLOCK, SITE_KINDS = 4 };
enum { MUTEX_CONTENDED = 2, ARGUMENTS_CODE_SIZE = 40, FUNCTION_CODE_SIZE = 256, CACHE_SIZE = 61 };
enum { HELPER_ARGUMENTS_CODE_SIZE = 16 };

#define READER_COUNT_MASK UINT32_C(0x3fffffff)
#define READERS_WAITING (UINT32_C(1) << 30)
#define WRITERS_WAITING (UINT32_C(1) << 31)

static uint32_t word_at(const uint8_t *code) {
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return word;
}

#ifdef __x86_64__
enum { CODE_STEP = 1 };

/* mov $2, %ecx */
static bool passes_two(const uint8_t *code) {
    return word_at(code) == 0x000002b9;
}

static bool masks_readers(const uint8_t *code) {
    return word_at(code) == READER_COUNT_MASK;
}

/* mov $2, %esi */
static bool passes_two_second(const uint8_t *code) {
    return word_at(code) == 0x000002be;
}

/* mov REGISTER, %rdx; call futex_wait */
static bool ends_with_call_of_helper(const uint8_t *end) {
    return (word_at(end - 8) & 0xffc7fffb) == 0xe8c28948;
}
#else
enum { CODE_STEP = 4 };

/* mov w3, #2 */
static bool passes_two(const uint8_t *code) {
    return word_at(code) == 0x52800043;
}

/* Any logical instruction on 32 bits with that immediate. */
static bool masks_readers(const uint8_t *code) {
    return (word_at(code) & 0x9ffffc00) == 0x12007400;
}

/* mov w1, #2 */
static bool passes_two_second(const uint8_t *code) {
    return word_at(code) == 0x52800041;
}

/* No such build has been seen. */
static bool ends_with_call_of_helper(const uint8_t *end) {
    (void)end;
    return false;
}
#endif

static bool ends_with_match(const uint8_t *end, size_t size, bool (*matches)(const uint8_t *)) {
    for (const uint8_t *code = end - size; code + sizeof(uint32_t) <= end; code += CODE_STEP)
        if (matches(code))
            return true;
    return false;
}

static enum site examine(uintptr_t caller, bool is_outer) {
    uint8_t code[FUNCTION_CODE_SIZE];
    const uint8_t *end = code + sizeof code;
    if (!sys_read_memory(caller - sizeof code, code, sizeof code) ||
        (is_outer && !ends_with_call_of_helper(end)))
        return SITE_OTHER;
    if (is_outer ? ends_with_match(end, HELPER_ARGUMENTS_CODE_SIZE, passes_two_second)
                 : ends_with_match(end, ARGUMENTS_CODE_SIZE, passes_two))
        return SITE_MUTEX;
    return ends_with_match(end, sizeof code, masks_readers) ? SITE_RWLOCK : SITE_OTHER;
}

static enum site site_of(uintptr_t caller, bool is_outer) {
    static _Atomic uint64_t cache[CACHE_SIZE];
    uint64_t entry = cache[caller % CACHE_SIZE];
    if (entry / SITE_KINDS != caller)
        cache[caller % CACHE_SIZE] = entry =
            (uint64_t)caller * SITE_KINDS + examine(caller, is_outer);
    return (enum site)(entry % SITE_KINDS);
}

/* Writers wait on a counter that follows the state. */
static bool follows_state_with_writers(const uint32_t *word) {
    uint32_t state;
    return sys_read_memory((uintptr_t)(word - 1), &state, sizeof state) &&
           (state & WRITERS_WAITING) != 0;
}

struct rust_lock rust_lock_waited_for(const uint32_t *word, uint32_t value, const void *caller,
                                      uintptr_t (*caller_of)(const void *caller)) {
    enum site site = site_of((uintptr_t)caller, false);
    if (site == SITE_OTHER)
        site = site_of(caller_of(caller), true);
    if (site == SITE_MUTEX && value == MUTEX_CONTENDED)
        return (struct rust_lock){word, false};
    if (site == SITE_RWLOCK && (value & READERS_WAITING) != 0)
        return (struct rust_lock){word, true};
    if (site == SITE_RWLOCK && follows_state_with_writers(word))
        return (struct rust_lock){word - 1, false};
    return (struct rust_lock){NULL, false};
}
