/* Does fixed work on its main thread, about 0.1 ms a round. Usage: fixed_work ROUNDS */
#include "tests/hosts/host.h"

int main(int argc, char **argv) {
    MUST(argc == 2);
    for (int left = atoi(argv[1]); left > 0; left--)
        spin_marker(0);
    return 0;
}
