/* Maps private copies of a small library, which is this file built with -DLIBRARY. */
enum { ZEROS = 5000, POINTERS = 200 };

#ifdef LIBRARY
int imported(void);
int check_itself(void);

static volatile char zeros[ZEROS];
static const char target;
static const char *volatile pointers[POINTERS] = {[0 ... 69] = &target, [POINTERS - 1] = &target};

/* Returns 0 if its variables are wrong, and changes them so that they are the next time. */
int check_itself(void) {
    for (int i = 0; i < POINTERS; i++)
        if (pointers[i] != (i < 70 || i == POINTERS - 1 ? &target : 0))
            return 0;
    for (int i = 0; i < ZEROS; i++)
        if (zeros[i]++ != 0)
            return 0;
    return imported();
}
#else
#include "tests/unit/check.h"
#include "unwind/private_copy.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { ANSWER = 42, PAGE = 4096 };

static int answer(void) {
    return ANSWER;
}

static void *find_import(const char *name) {
    return strcmp(name, "imported") == 0 ? (void *)answer : NULL;
}

static void each_copy_is_fresh_and_unknown_to_the_loader(const char *path) {
    for (int round = 0; round < 2; round++) {
        struct private_copy copy;
        CHECK(private_copy_open(&copy, path, find_import));
        int (*check_itself)(void) = (int (*)(void))private_copy_find(&copy, "check_itself");
        CHECK(check_itself != NULL && check_itself() == ANSWER && check_itself() == 0);
        CHECK(private_copy_find(&copy, "imported") == NULL);
    }
    CHECK(dlopen(path, RTLD_LAZY | RTLD_NOLOAD) == NULL);
}

static void a_file_that_was_cut_short_is_refused(const char *path) {
    int whole = open(path, O_RDONLY);
    int part = memfd_create("part", 0);
    CHECK(sendfile(part, whole, NULL, PAGE) == PAGE);
    char part_path[64];
    snprintf(part_path, sizeof part_path, "/proc/self/fd/%d", part);
    CHECK(!private_copy_open(&(struct private_copy){0}, part_path, find_import));
}

int main(int argc, char **argv) {
    (void)argc;
    static const char *const kinds[] = {"plain", "packed"};
    for (size_t i = 0; i < sizeof kinds / sizeof kinds[0]; i++) {
        char path[PAGE];
        snprintf(path, sizeof path, "%s.%s.so", argv[0], kinds[i]);
        each_copy_is_fresh_and_unknown_to_the_loader(path);
        a_file_that_was_cut_short_is_refused(path);
    }
    return 0;
}
#endif
