/* vfork, posix_spawn, system and popen give the right status and output,
 * also when the exec in a vfork child fails. */
#include "host.h"
#include <spawn.h>

static char *shell[] = {"/bin/sh", "-c", "exit 3", NULL};

__attribute__((noinline)) static pid_t vfork_exec(const char *path) {
    pid_t child = vfork(); /* NOLINT: vfork is what this host is about */
    if (child == 0) {
        execv(path, shell);
        _exit(127);
    }
    return child;
}

int main(void) {
    for (int i = 0; i < 30 && more_work(); i++) {
        expect_exit(vfork_exec(shell[0]), 3);
        expect_exit(vfork_exec("/dev/null/missing"), 127);

        pid_t child;
        MUST(posix_spawn(&child, shell[0], NULL, NULL, shell, environ) == 0);
        expect_exit(child, 3);

        int status = system("exit 4");
        CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 4, "system gave wait status %#x", status);

        char output[128] = "";
        FILE *stream = popen("echo hello", "r");
        MUST(stream);
        spin_marker(20 * MS);
        MUST(fread(output, 1, sizeof output - 1, stream) > 0);
        CHECK(strcmp(output, "hello\n") == 0, "popen read \"%s\"", output);
        status = pclose(stream);
        CHECK(status == 0, "pclose gave wait status %#x", status);
    }
    return pass();
}
