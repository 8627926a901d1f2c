/* The Go runtime. */
#include <string.h>

#include "agent/base/sys.h"
#include "agent/runtimes/go_program.h"
#include "agent/runtimes/go_stack.h"
#include "agent/runtimes/runtime.h"

/* Go plants a return address in runtime.goexit under each goroutine. This finds it where
 * the function table is unknown. Its code is known only on x86-64: nop; call goexit1; nop; then
 * padding. */
static bool is_goroutine_entry(uintptr_t return_address) {
#ifdef __x86_64__
    uint8_t code[8];
    return sys_read_memory(return_address - 1, code, sizeof code) &&
           memcmp(code, "\x90\xe8", 2) == 0 && memcmp(code + 6, "\x90\xcc", 2) == 0;
#else
    (void)return_address;
    return false;
#endif
}

const struct runtime runtime_go = {
    .is_linked_into = go_is_linked_into,
    .is_coroutine_entry = is_goroutine_entry,
#ifdef __x86_64__
    .describe_code = go_describe_code,
    .resume = go_resume,
#endif
    .manages_signals = true,
    .exits_without_libc = true,
    .ignores_environ = true,
};
