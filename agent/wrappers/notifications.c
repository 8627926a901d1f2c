/* The threads that glibc starts for SIGEV_THREAD. It does so past the wrapper of pthread_create, so
 * libc is given a function of the agent's, which calls the host's. From there on such a thread is
 * like any other. There are 32 of those functions; threads for any further one are left to
 * strangers.h. So are those for aio, as libc reads their function from a block that is the
 * host's. */
#include <mqueue.h>

#include "agent/control.h"
#include "agent/thread_life.h"
#include "agent/wrappers/stand_ins.h"
#include "agent/wrappers/wrapper.h"

#ifdef __GLIBC__
typedef void notify_function(union sigval value);

static void *_Atomic functions[STAND_IN_COUNT];

static __attribute__((noinline)) void begin_notified_thread(void *function) {
    if (thread_self() != NULL)
        return;
    struct thread *thread = thread_life_prepare(
        &(struct thread_launch){.routine = function, .stack_size = THREAD_UNKNOWN_STACK_SIZE});
    if (thread == NULL)
        return;
    thread_life_begin(thread);
    control_poll_from_wrapper();
}

#define DEFINE(index)                                 \
    static void notify_##index(union sigval value) {  \
        begin_notified_thread(functions[index]);      \
        ((notify_function *)functions[index])(value); \
    }
#define LIST(index) notify_##index,
FOR_EACH_STAND_IN(DEFINE)

/* Returns the request to pass on. */
static struct sigevent *with_stand_in(const struct sigevent *request, struct sigevent *copy) {
    static notify_function *const stand_ins[] = {FOR_EACH_STAND_IN(LIST)};
    if (request == NULL || !agent_is_installed() || request->sigev_notify != SIGEV_THREAD ||
        request->sigev_notify_function == NULL)
        return (struct sigevent *)request;
    *copy = *request;
    int index = stand_in_for(functions, request->sigev_notify_function);
    if (index >= 0)
        copy->sigev_notify_function = stand_ins[index];
    return copy;
}

EXPORT int mq_notify(mqd_t queue, const struct sigevent *request) {
    return NEXT(mq_notify)(queue, with_stand_in(request, &(struct sigevent){0}));
}

EXPORT int timer_create(clockid_t clock, struct sigevent *request, timer_t *timer) {
    return NEXT_VERSION(timer_create,
                        VERSION_2_3_3)(clock, with_stand_in(request, &(struct sigevent){0}), timer);
}

/* Since glibc 2.34, the same function has this version too. */
EXPORT_VERSION(int, timer_create, VERSION_2_34,
               (clockid_t clock, struct sigevent *request, timer_t *timer)) {
    return timer_create(clock, request, timer);
}
#endif
