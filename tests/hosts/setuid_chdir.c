/* Like a server, changes directory and gives up root after start, with a thread already running. */
#include "host.h"

enum { NOBODY = 65534 };

int main(void) {
    pthread_t early = start_thread(spinner, NULL);
    uid_t uid = getuid();
    MUST(chdir("/") == 0);
    if (uid == 0 && setgid(NOBODY) == 0)
        uid = NOBODY;
    MUST(setuid(uid) == 0); /* without root this changes nothing, but still signals every thread */

    run_threads(2, spinner);
    join_thread(early);
    char cwd[PATH_MAX];
    MUST(getcwd(cwd, sizeof cwd));
    CHECK(strcmp(cwd, "/") == 0, "the working directory became %s", cwd);
    CHECK(getuid() == uid && geteuid() == uid, "the user id changed again");
    return pass();
}
