/* Exec in each form, spawning, and the ways to end that run no exit handlers. */
#include <alloca.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/adoption.h"
#include "agent/control.h"
#include "agent/launch.h"
#include "agent/process.h"
#include "agent/wrappers/wrapper.h"

int execveat(int folder, const char *path, char *const words[], char *const environment[],
             int flags);
pid_t _Fork(void);

/* The pidfd forms leave a descriptor in `child`, and the others a pid. */
#define SPAWN_PARAMETERS                                                      \
    (int *child, const char *path, const posix_spawn_file_actions_t *actions, \
     const posix_spawnattr_t *attributes, char *const words[], char *const environment[])
int pidfd_spawn SPAWN_PARAMETERS;
int pidfd_spawnp SPAWN_PARAMETERS;

struct launch {
    int fd;
    const char *path;
    char *const *words;
    int flags;
    __typeof__(posix_spawn) *spawn;
    int *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

#define LAUNCHER(name, call)                                           \
    static int name(char *const *environment, const void *arguments) { \
        const struct launch *launch = arguments;                       \
        return call;                                                   \
    }

LAUNCHER(exec_path, NEXT(execve)(launch->path, launch->words, environment))
LAUNCHER(exec_search, NEXT(execvpe)(launch->path, launch->words, environment))
LAUNCHER(exec_descriptor, NEXT(fexecve)(launch->fd, launch->words, environment))
LAUNCHER(exec_at,
         NEXT(execveat)(launch->fd, launch->path, launch->words, environment, launch->flags))
LAUNCHER(spawn, launch->spawn(launch->child, launch->path, launch->actions, launch->attributes,
                              launch->words, environment))

EXPORT int execve(const char *path, char *const words[], char *const environment[]) {
    /* Shells and runtimes try each folder of PATH in turn. */
    if (agent_is_installed() && SYS(SYS_faccessat, AT_FDCWD, path, F_OK) == -ENOENT)
        return NEXT(execve)(path, words, environment);
    return launch_exec(exec_path, (struct executable_name){AT_FDCWD, path, false}, environment,
                       &(struct launch){.path = path, .words = words});
}

EXPORT int execvpe(const char *file, char *const words[], char *const environment[]) {
    return launch_exec(exec_search, (struct executable_name){AT_FDCWD, file, true}, environment,
                       &(struct launch){.path = file, .words = words});
}

EXPORT int fexecve(int fd, char *const words[], char *const environment[]) {
    return launch_exec(exec_descriptor, (struct executable_name){fd, "", false}, environment,
                       &(struct launch){.fd = fd, .words = words});
}

EXPORT_SINCE_2_34(int, execveat,
                  (int folder, const char *path, char *const words[], char *const environment[],
                   int flags)) {
    struct launch launch = {.fd = folder, .path = path, .words = words, .flags = flags};
    return launch_exec(exec_at, (struct executable_name){folder, path, false}, environment,
                       &launch);
}

EXPORT int execv(const char *path, char *const words[]) {
    return execve(path, words, environ);
}

EXPORT int execvp(const char *file, char *const words[]) {
    return execvpe(file, words, environ);
}

static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list rest,
                     bool has_environment) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *word = first; word != NULL; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **words = alloca((count + 1) * sizeof *words);
    words[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        words[i] = va_arg(rest, char *);
    return exec(path, words, has_environment ? va_arg(rest, char *const *) : environ);
}

#define WRAP_EXEC_LIST(name, exec, has_environment)                       \
    EXPORT int name(const char *path, const char *first, ...) {           \
        va_list rest;                                                     \
        va_start(rest, first);                                            \
        int result = exec_list(exec, path, first, rest, has_environment); \
        va_end(rest);                                                     \
        return result;                                                    \
    }

WRAP_EXEC_LIST(execl, execve, false)
WRAP_EXEC_LIST(execle, execve, true)
WRAP_EXEC_LIST(execlp, execvpe, false)

/* A file action may change the working directory first. */
static struct executable_name spawned(const char *path, bool has_actions, bool is_searched) {
    const char *slash = path;
    while (slash != NULL && *slash != '/')
        slash = *slash != '\0' ? slash + 1 : NULL;
    bool is_certain = !has_actions || slash == path || (slash == NULL && is_searched);
    return (struct executable_name){AT_FDCWD, is_certain ? path : NULL, is_searched};
}

#define SPAWN_WITH(next, is_searched)                                             \
    launch_spawn(spawn, spawned(path, actions != NULL, is_searched), environment, \
                 &(struct launch){0, path, words, 0, next, child, actions, attributes})

EXPORT int posix_spawn SPAWN_PARAMETERS {
    return SPAWN_WITH(NEXT_VERSION(posix_spawn, VERSION_2_15), false);
}

EXPORT int posix_spawnp SPAWN_PARAMETERS {
    return SPAWN_WITH(NEXT_VERSION(posix_spawnp, VERSION_2_15), true);
}

/* These hand a file that is no program to the shell. */
#ifdef HAS_VERSIONS_BEFORE_2_17
EXPORT_VERSION(int, posix_spawn, VERSION_FIRST, SPAWN_PARAMETERS) {
    return SPAWN_WITH(NEXT_VERSION(posix_spawn, VERSION_FIRST), false);
}

EXPORT_VERSION(int, posix_spawnp, VERSION_FIRST, SPAWN_PARAMETERS) {
    return SPAWN_WITH(NEXT_VERSION(posix_spawnp, VERSION_FIRST), true);
}
#endif

EXPORT_VERSION(int, pidfd_spawn, VERSION_2_39, SPAWN_PARAMETERS) {
    return SPAWN_WITH(NEXT(pidfd_spawn), false);
}

EXPORT_VERSION(int, pidfd_spawnp, VERSION_2_39, SPAWN_PARAMETERS) {
    return SPAWN_WITH(NEXT(pidfd_spawnp), true);
}

EXPORT int system(const char *command) {
    launch_prepare_for_shell();
    return NEXT(system)(command);
}

EXPORT FILE *popen(const char *command, const char *mode) {
    launch_prepare_for_shell();
    return NEXT(popen)(command, mode);
}

/* fork runs the handlers of pthread_atfork; this does not. */
EXPORT_SINCE_2_34(pid_t, _Fork, (void)) {
    pid_t child = NEXT(_Fork)();
    if (child == 0)
        process_after_fork();
    return child;
}

bool wrapper_is_fork(unsigned long flags) {
    return (flags & (CLONE_VM | CLONE_FILES | CLONE_SETTLS)) == 0;
}

struct cloned_start {
    int (*function)(void *);
    void *argument;
};

/* When the function returns, libc ends the child without any handler. */
static int begin_cloned_process(void *argument) {
    const struct cloned_start *start = argument;
    process_after_fork();
    int status = start->function(start->argument);
    process_end();
    return status;
}

EXPORT int clone(int (*function)(void *), void *stack, int flags, void *argument, ...) {
    va_list rest;
    va_start(rest, argument);
    pid_t *parent_tid = va_arg(rest, pid_t *);
    void *thread_data = va_arg(rest, void *);
    pid_t *child_tid = va_arg(rest, pid_t *);
    va_end(rest);
    bool is_thread = function != NULL && (flags & (CLONE_THREAD | CLONE_VFORK)) == CLONE_THREAD;
    struct thread *thread = is_thread ? adoption_prepare_clone(function, argument) : NULL;
    if (thread != NULL) {
        int tid = NEXT(clone)(adoption_run_clone, stack, flags, thread, parent_tid, thread_data,
                              child_tid);
        if (tid < 0)
            thread_give_back(thread);
        return tid;
    }
    if (function == NULL || !wrapper_is_fork((unsigned)flags) || !agent_tracks_process())
        return NEXT(clone)(function, stack, flags, argument, parent_tid, thread_data, child_tid);
    return NEXT(clone)(begin_cloned_process, stack, flags,
                       &(struct cloned_start){function, argument}, parent_tid, thread_data,
                       child_tid);
}

/* The parent leaves by libc's own _exit. */
EXPORT int daemon(int keeps_folder, int keeps_descriptors) {
    process_end();
    int result = NEXT(daemon)(keeps_folder, keeps_descriptors);
    if (result != 0 && agent_tracks_process())
        control_carry_on();
    return result;
}

EXPORT void _exit(int status) {
    process_end();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) {
    _exit(status);
}
