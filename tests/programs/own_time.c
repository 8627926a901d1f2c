/* Prints the CPU time, in ns, that its process has used on reaching main. */
#include "tests/hosts/host.h"

int main(void) {
    printf("%ld\n", clock_us(CLOCK_PROCESS_CPUTIME_ID) * 1000);
}
