#include "agent/base/private_descriptors.h"

#include <sched.h>

#include "agent/base/sys.h"

enum { TASK_STACK_SIZE = 4096 };

struct task {
    void (*function)(void *);
    void *argument;
    bool has_run;
};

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
    if (!is_alone && !sys_is_forbidden(SYS_clone))
        arch_clone(flags, stack + sizeof stack, run_in_private_table, &task);
    if (!task.has_run)
        function(argument);
}
