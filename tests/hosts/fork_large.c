/* fork completes in a process with so many mappings that it takes many milliseconds. */
#include "host.h"

enum { MAPPINGS = 10000 };

int main(void) {
    size_t page = getpagesize();
    char *area = map_guarded(MAPPINGS * page);
    for (size_t i = 0; i < MAPPINGS; i += 2) {
        area[i * page] = 7;
        MUST(mprotect(area + i * page, page, PROT_READ) == 0);
    }
    for (int i = 0; i < 8; i++) {
        spin_marker(50 * MS);
        pid_t child = fork();
        if (child == 0)
            _exit(area[0]);
        expect_exit(child, 7);
    }
    return pass();
}
