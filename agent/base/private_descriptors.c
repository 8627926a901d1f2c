#include "agent/base/private_descriptors.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>

#include "agent/base/sys.h"

enum { TASK_STACK_SIZE = 4096 };

struct task {
    void (*function)(void *);
    void *argument;
    bool has_run;
};

struct file {
    const char *path;
    char *text;
    size_t capacity;
    long size;
};

__thread long private_descriptors_switches;

static long voluntary_switches(void) {
    struct rusage usage = {0};
    SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void run_in_private_table(void *argument) {
    struct task *task = argument;
    task->has_run = SYS(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0 ||
                    SYS(SYS_unshare, CLONE_FILES) == 0;
    if (task->has_run)
        task->function(task->argument);
}

void private_descriptors_call(void (*function)(void *), void *argument, bool is_alone) {
    _Alignas(16) char stack[TASK_STACK_SIZE];
    unsigned long flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                          CLONE_SYSVSEM | CLONE_VFORK;
    struct task task = {function, argument, false};
    if (!is_alone && !sys_is_forbidden(SYS_clone)) {
        private_descriptors_switches -= voluntary_switches();
        arch_clone(flags, stack + sizeof stack, run_in_private_table, &task);
        private_descriptors_switches += voluntary_switches();
    }
    if (!task.has_run)
        function(argument);
}

static void read_file(void *argument) {
    struct file *file = argument;
    long fd = SYS(SYS_openat, AT_FDCWD, file->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    file->size = SYS(SYS_read, fd, file->text, file->capacity - 1);
    SYS(SYS_close, fd);
}

void private_descriptors_read(const char *path, char *text, size_t capacity, bool is_alone) {
    struct file file = {path, text, capacity, 0};
    private_descriptors_call(read_file, &file, is_alone);
    text[MAX(0, file.size)] = '\0';
}
