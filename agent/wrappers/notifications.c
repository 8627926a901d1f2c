/* The threads that glibc starts for SIGEV_THREAD. It does so past the wrapper of pthread_create, so
 * they are met where they call the host's function. From there on they are like any other. */
#include <aio.h>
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

/* A request for aio may be used again, with the stand-in still in it. */
static void put_stand_in(struct sigevent *request) {
    static notify_function *const stand_ins[] = {FOR_EACH_STAND_IN(LIST)};
    if (!agent_is_installed() || request->sigev_notify != SIGEV_THREAD ||
        request->sigev_notify_function == NULL)
        return;
    for (size_t i = 0; i < STAND_IN_COUNT; i++)
        if (request->sigev_notify_function == stand_ins[i])
            return;
    int index = stand_in_for(functions, request->sigev_notify_function);
    if (index >= 0)
        request->sigev_notify_function = stand_ins[index];
}

/* For calls that keep no pointer to the request. Returns the one to pass on. */
static struct sigevent *with_stand_in(const struct sigevent *request, struct sigevent *copy) {
    if (request == NULL)
        return NULL;
    *copy = *request;
    put_stand_in(copy);
    return copy;
}

/* libc reads the host's own block when the transfer is done, so the stand-in goes there. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own */
#define WRAP_AIO(name, parameters, arguments) \
    EXPORT int name parameters {              \
        put_stand_in(&block->aio_sigevent);   \
        return NEXT(name) arguments;          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
WRAP_AIO(aio_read, (struct aiocb *block), (block))
WRAP_AIO(aio_read64, (struct aiocb64 *block), (block))
WRAP_AIO(aio_write, (struct aiocb *block), (block))
WRAP_AIO(aio_write64, (struct aiocb64 *block), (block))
WRAP_AIO(aio_fsync, (int operation, struct aiocb *block), (operation, block))
WRAP_AIO(aio_fsync64, (int operation, struct aiocb64 *block), (operation, block))
/* clang-format on */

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
