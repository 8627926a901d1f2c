/* Closes every descriptor by a raw system call, and takes every number up to 1100 with dup2.
 * Nothing is written to any of them. */
#include "host.h"

#include <sys/syscall.h>

static void close_all_past_libc(void) {
#ifdef __x86_64__
    long result = SYS_close_range;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(3L), "S"(~0U), "d"(0L)
                     : "rcx", "r11", "memory");
#else
    closefrom(3);
#endif
}

static void take_numbers(int file, int end) {
    for (int fd = file + 1; fd < end; fd++)
        MUST(dup2(file, fd) == fd);
    spin_marker(150 * MS);
    struct stat status;
    for (int fd = file; fd < end; fd++)
        CHECK(fstat(fd, &status) == 0 && status.st_size == 0, "descriptor %d was touched", fd);
}

int main(void) {
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = limit.rlim_max < 2048 ? limit.rlim_max : 2048;
    MUST(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    int end = limit.rlim_cur > 1200 ? 1100 : (int)limit.rlim_cur - 8;
    spin_marker(100 * MS);
    take_numbers(memfd_create("first", 0), end);
    close_all_past_libc();
    take_numbers(memfd_create("second", 0), end);
    return pass();
}
