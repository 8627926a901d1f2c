/* Locks its own program, as a guard against a second instance does, and runs it again. Closing any
 * descriptor of that file on the way would release the lock. */
#include "host.h"

enum { LOCKED_FD = 100 };

int main(int argc, char **argv) {
    struct flock lock = {.l_type = F_RDLCK};
    if (argc == 1) {
        int fd = open(argv[0], O_RDONLY);
        MUST(dup2(fd, LOCKED_FD) == LOCKED_FD && close(fd) == 0);
        MUST(fcntl(LOCKED_FD, F_SETLK, &lock) == 0);
        MUST(execl(argv[0], argv[0], "again", NULL) == 0);
    }
    pid_t child = fork();
    if (child == 0) {
        lock.l_type = F_WRLCK;
        _exit(fcntl(LOCKED_FD, F_GETLK, &lock) == 0 && lock.l_type == F_RDLCK ? 0 : 1);
    }
    expect_exit(child, 0);
    spin_marker(100 * MS);
    return pass();
}
