/* Asks for each library by its name, as a program that ships its own does, and prints whose it got.
 * With -DLIBRARY it is such a library: one that has none of the real one's functions. */
#ifdef LIBRARY
const char shipped_with_the_host = 1;
#else
#include "branching_frame.h"

#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

__attribute__((noinline)) static void spin(void) {
    while (clock() < CLOCKS_PER_SEC / 10)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW | RTLD_GLOBAL);
        puts(library != NULL && dlsym(library, "shipped_with_the_host") ? "own" : "another");
    }
    branching_frame(spin);
    return 0;
}
#endif
