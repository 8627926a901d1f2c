/* A program that keeps within a small file size limit never gets SIGXFSZ, not even while it exits.
 */
#include "host.h"

enum { LIMIT = 16 }; /* less than any profile, however compact */
static struct rlimit original;

static void on_too_large(int sig, siginfo_t *info, void *context) {
    (void)sig, (void)info, (void)context;
    setrlimit(RLIMIT_FSIZE, &original); /* the output may go to a long log file */
    fail("SIGXFSZ, although the program wrote no large file");
}

static void finish(void) {
    struct rlimit now;
    MUST(getrlimit(RLIMIT_FSIZE, &now) == 0 && setrlimit(RLIMIT_FSIZE, &original) == 0);
    CHECK(now.rlim_cur == LIMIT, "the file size limit was changed");
    pass();
}

int main(void) {
    set_handler(SIGXFSZ, on_too_large, 0);
    MUST(getrlimit(RLIMIT_FSIZE, &original) == 0);
    MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LIMIT, original.rlim_max}) == 0);
    spin_marker(450 * MS);
    run_at_very_end(finish);
    return 0;
}
