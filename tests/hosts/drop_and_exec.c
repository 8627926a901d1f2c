/* Does chdir, setuid, closefrom and exec in a row, as a service manager would. All the work is in
 * the new program and in a shell command of that. */
#include "host.h"

enum { NOBODY = 65534 };

int main(int argc, char **argv) {
    char *self = own_path("");
    if (argc == 1) {
        MUST(chdir("/") == 0);
        MUST(getuid() != 0 || (setgid(NOBODY) == 0 && setuid(NOBODY) == 0));
        closefrom(3);
        execl(self, self, "work", (char *)NULL);
        fail("exec: %m");
    }
    spin_marker(200 * MS);
    if (strcmp(argv[1], "command") == 0)
        exit(0);
    MUST(setenv("SELF", self, 1) == 0 && system("\"$SELF\" command") == 0);
    free(self);
    return pass();
}
