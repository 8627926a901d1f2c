/* The wait family. A child that a signal ends cannot write when that was, which its wall time
 * needs, so its parent does. In the default modes each wrapper is one test and a jump. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "agent/process.h"
#include "agent/wrappers/wrapper.h"

static pid_t note_status(pid_t child, const int *status) {
    if (child > 0 && WIFSIGNALED(*status))
        process_note_killed_child(child);
    return child;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own */
#define WRAP_CHILD_WAIT(name, parameters, arguments)            \
    EXPORT pid_t name parameters {                              \
        __typeof__(&(name)) call = NEXT(name);                  \
        if (wait_is_watched) {                                  \
            int own_status = 0;                                 \
            status = status ? status : &own_status;             \
            struct wait waiting;                                \
            BLOCKING_CALL_BEGIN_IN(&waiting, WAIT_PLAIN, call); \
            pid_t child = call arguments;                       \
            blocking_call_end(&waiting);                        \
            return note_status(child, status);                  \
        }                                                       \
        return call arguments;                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
WRAP_CHILD_WAIT(wait, (int *status), (status))
WRAP_CHILD_WAIT(waitpid, (pid_t pid, int *status, int flags), (pid, status, flags))
WRAP_CHILD_WAIT(wait3, (int *status, int flags, struct rusage *usage), (status, flags, usage))
WRAP_CHILD_WAIT(wait4, (pid_t pid, int *status, int flags, struct rusage *usage),
                (pid, status, flags, usage))
/* clang-format on */

EXPORT int waitid(idtype_t type, id_t id, siginfo_t *info, int flags) {
    __typeof__(&waitid) call = NEXT(waitid);
    if (!wait_is_watched)
        return call(type, id, info, flags);
    siginfo_t own_info;
    info = info != NULL ? info : &own_info;
    struct wait waiting;
    BLOCKING_CALL_BEGIN_IN(&waiting, WAIT_PLAIN, call);
    int result = call(type, id, info, flags);
    blocking_call_end(&waiting);
    if (result == 0 && info->si_pid > 0 &&
        (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
        process_note_killed_child(info->si_pid);
    return result;
}
