#include "agent/runtimes/go.h"

#include <string.h>

#include "agent/base/sys.h"

/* Go plants a return address in runtime.goexit under each goroutine. Its code is known only on
 * x86-64: nop; call goexit1; nop; then padding. */
bool go_is_goroutine_entry(uintptr_t return_address) {
#ifdef __x86_64__
    uint8_t code[8];
    return sys_read_memory(return_address - 1, code, sizeof code) &&
           memcmp(code, "\x90\xe8", 2) == 0 && memcmp(code + 6, "\x90\xcc", 2) == 0;
#else
    (void)return_address;
    return false;
#endif
}
