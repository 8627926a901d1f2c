/* Source paths as compilers write them, joined and made plain. */
#include <string.h>

#include "tests/unit/check.h"
#include "tools/base/memory.h"
#include "tools/symbols/paths.h"

int main(void) {
    static const struct {
        const char *directory, *name, *expected;
    } cases[] = {
        {"/absent/build", "../src/./a.c", "/absent/src/a.c"},
        {"/absent/build", "/absent//b.h", "/absent/b.h"},
        {"./malloc", "./malloc/malloc.c", "malloc/malloc.c"},
        {"./malloc", "../sysdeps/x.h", "sysdeps/x.h"},
        {"build", "../../../up.c", "../../up.c"},
        {"lib", "library/c.c", "lib/library/c.c"},
        {NULL, "..hidden/d.c", "..hidden/d.c"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *path = path_of_source(cases[i].directory, cases[i].name);
        CHECK(strcmp(path, cases[i].expected) == 0);
        free(path);
    }
    return 0;
}
