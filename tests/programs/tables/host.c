/* Calls `work`, its own or that of the library in argv[2], after the mischief in argv[1]. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

void work(void);

static int forbid_opening(void) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static int use_up_descriptors(void) {
    int status = setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32});
    for (int i = 0; i < 32; i++)
        open("/dev/null", O_RDONLY);
    return status;
}

static int make_mischief(const char *kind, const char *path) {
    if (strcmp(kind, "deleted") == 0)
        return unlink(path);
    if (strcmp(kind, "replaced") == 0)
        return rename("other", path);
    if (strcmp(kind, "seccomp") == 0)
        return forbid_opening();
    return strcmp(kind, "descriptors") == 0 ? use_up_descriptors() : 0;
}

int main(int argc, char **argv) {
    void (*function)(void) = argc > 2 ? dlsym(dlopen(argv[2], RTLD_NOW), "work") : (void *)work;
    if (make_mischief(argv[1], argc > 2 ? argv[2] : argv[0]) != 0)
        return 1;
    function();
    return 0;
}
