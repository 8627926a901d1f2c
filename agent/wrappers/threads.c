/* Arms and names new threads. dlclose is wrapped to keep a walk out of a library that is going
 * away. */
#include <dlfcn.h>
#include <threads.h>

#include "agent/code/loader.h"
#include "agent/control.h"
#include "agent/shared/string_buffer.h"
#include "agent/start.h"
#include "agent/thread_life.h"
#include "agent/wrappers/wrapper.h"

/* Ends in a tail call, so that the thread's stack is what it would be without the agent. An int
 * from a C11 thread comes back in the same register as a pointer. */
static void *begin_thread(void *argument) {
    struct thread *thread = argument;
    void *(*routine)(void *) = thread->launch.routine;
    void *routine_argument = thread->launch.argument;
    thread_life_begin(thread);
    control_poll_from_wrapper();
    return routine(routine_argument);
}

size_t wrapper_stack_size_of(const pthread_attr_t *attributes) {
    pthread_attr_t defaults;
    size_t size = 0;
    if (attributes != NULL) {
        pthread_attr_getstacksize(attributes, &size);
    } else if (pthread_attr_init(&defaults) == 0) {
        pthread_attr_getstacksize(&defaults, &size);
        pthread_attr_destroy(&defaults);
    }
    return MAX(size, 1);
}

static struct thread *take_block(const pthread_attr_t *attributes, void *routine, void *argument) {
    agent_start();
    return thread_life_prepare(&(struct thread_launch){
        routine, argument, wrapper_stack_size_of(attributes), THREAD_WRAPPED});
}

EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument) {
    struct thread *thread = take_block(attributes, routine, argument);
    if (thread == NULL)
        return NEXT(pthread_create)(handle, attributes, routine, argument);
    int error = NEXT(pthread_create)(handle, attributes, begin_thread, thread);
    if (error != 0)
        thread_give_back(thread);
    return error;
}

EXPORT int thrd_create(thrd_t *handle, thrd_start_t routine, void *argument) {
    struct thread *thread = take_block(NULL, routine, argument);
    if (thread == NULL)
        return NEXT(thrd_create)(handle, routine, argument);
    int result = NEXT(thrd_create)(handle, (thrd_start_t)(void *)begin_thread, thread);
    if (result != thrd_success)
        thread_give_back(thread);
    return result;
}

/* A thread that is asleep when it is written cannot be asked for its name. */
void wrapper_note_thread_name(pthread_t handle, const char *name) {
    enum { MOST_KERNEL_NAME_SIZE = 15 };
    FOR_EACH_THREAD(thread) {
        if (thread->host.handle == handle && agent_tracks_process()) {
            struct string_buffer text = STRING_IN(thread->track.identity.name);
            string_add_bytes(&text, name, strnlen(name, MOST_KERNEL_NAME_SIZE));
            thread->track.scripts.name_tries = 0; /* an interpreter may have renamed it */
        }
    }
}

EXPORT int pthread_setname_np(pthread_t handle, const char *name) {
    int error = NEXT(pthread_setname_np)(handle, name);
    if (error == 0)
        wrapper_note_thread_name(handle, name);
    return error;
}

EXPORT int dlclose(void *library) {
    loader_begin_unload();
    int result = NEXT(dlclose)(library);
    loader_end_unload();
    return result;
}

/* AddressSanitizer ends a program whose first library is not its own, unless told otherwise. */
const char *__asan_default_options(void);
EXPORT const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
