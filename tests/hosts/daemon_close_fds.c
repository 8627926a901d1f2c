/* Like a daemon, closes every inherited descriptor and opens its own files.
 * Nobody else reads, writes or closes them, up to the very end of the process. */
#include "host.h"

static const char content[] = "private data";
static int files[64];

static void check_files(void) {
    for (int i = 0; i < COUNT(files); i++) {
        char data[64];
        ssize_t size = pread(files[i], data, sizeof data, 0);
        CHECK(size >= 0, "descriptor %d was closed or replaced", files[i]);
        CHECK(size == sizeof content && memcmp(data, content, size) == 0,
              "descriptor %d was written to", files[i]);
        CHECK(lseek(files[i], 0, SEEK_CUR) == 0, "descriptor %d was read from", files[i]);
    }
}

static void finish(void) {
    check_files();
    pass();
}

int main(void) {
    spin_marker(20 * MS);
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    closefrom(1024);

    for (int i = 0; i < COUNT(files); i++) {
        files[i] = memfd_create("state", 0);
        MUST(pwrite(files[i], content, sizeof content, 0) == sizeof content);
    }
    run_threads(2, spinner);
    check_files();
    run_at_very_end(finish);
    return 0;
}
