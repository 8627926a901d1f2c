/* Libraries that are loaded with RTLD_DEEPBIND or dlmopen, and the threads that they start.
 *
 * Such a library binds to libc past the wrappers, so its imports of pthread_create, thrd_create and
 * pthread_sigmask are pointed at the agent once it is loaded. That is not done if its path holds
 * $ORIGIN, if it is a bare name in a process with an RPATH or RUNPATH, or if it joins an existing
 * namespace. Its threads are then left to strangers.h, like those that its constructors start. */
#include <dlfcn.h>
#include <string.h>
#include <threads.h>

#include "agent/adoption.h"
#include "agent/host/rebinding.h"
#include "agent/strangers.h"
#include "agent/thread_life.h"
#include "agent/wrappers/stand_ins.h"
#include "agent/wrappers/wrapper.h"

#ifdef __GLIBC__
typedef int create_function(pthread_t *handle, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument);

typedef int create_c11_function(pthread_t *handle, void *(*routine)(void *), void *argument);

/* The pthread_create and the thrd_create of each libc. */
static void *_Atomic creators[STAND_IN_COUNT];
static void *_Atomic c11_creators[STAND_IN_COUNT];

/* A second libc numbers its keys anew, so the agent's key cannot tell of the thread's end. */
static void *run_isolated_thread(void *argument) {
    struct thread *thread = argument;
    void *(*routine)(void *) = thread->launch.routine;
    adoption_begin(thread);
    void *result = routine(thread->launch.argument);
    adoption_end();
    return result;
}

/* Both kinds of `create` return 0 for success, and the int from a C11 thread comes back in the
 * same register as a pointer. */
static __attribute__((noinline)) int create_isolated(pthread_t *handle,
                                                     const pthread_attr_t *attributes,
                                                     void *(*routine)(void *), void *argument,
                                                     void *create, bool is_c11) {
    adoption_make_room();
    struct thread *thread = thread_life_prepare(&(struct thread_launch){
        routine, argument, wrapper_stack_size_of(attributes), THREAD_ISOLATED});
    if (thread != NULL) {
        routine = run_isolated_thread;
        argument = thread;
    }
    int error = is_c11 ? ((create_c11_function *)create)(handle, routine, argument)
                       : ((create_function *)create)(handle, attributes, routine, argument);
    if (error != 0 && thread != NULL)
        thread_give_back(thread);
    return error;
}

#define DEFINE(index)                                                                            \
    static int create_##index(pthread_t *handle, const pthread_attr_t *attributes,               \
                              void *(*routine)(void *), void *argument) {                        \
        return create_isolated(handle, attributes, routine, argument, creators[index], false);   \
    }                                                                                            \
    static int create_c11_##index(pthread_t *handle, void *(*routine)(void *), void *argument) { \
        return create_isolated(handle, NULL, routine, argument, c11_creators[index], true);      \
    }
#define LIST(index) create_##index,
#define LIST_C11(index) create_c11_##index,
FOR_EACH_STAND_IN(DEFINE)

static void look_for_threads(void *unused) {
    (void)unused;
    strangers_look_for_new();
}

static bool is_in_libc(void *function) {
    Dl_info owner;
    return dladdr(function, &owner) != 0 && (strstr(owner.dli_fname, "/libc.so.") != NULL ||
                                             strstr(owner.dli_fname, "/libpthread.so.") != NULL);
}

/* Workers often block all signals. The wrapper of pthread_sigmask suits any libc, as it sets no
 * errno, but it would bypass one that the library has brought. */
static void rebind(void *handle, unsigned long long load_count) {
    static create_function *const stand_ins[] = {FOR_EACH_STAND_IN(LIST)};
    static create_c11_function *const c11_stand_ins[] = {FOR_EACH_STAND_IN(LIST_C11)};
    void *create = dlsym(handle, "pthread_create");
    int index = create != NULL && create != pthread_create ? stand_in_for(creators, create) : -1;
    if (index < 0)
        return;
    struct rebinding list[3] = {{"pthread_create", stand_ins[index]}};
    size_t count = 1;
    if (is_in_libc(dlsym(handle, "pthread_sigmask")))
        list[count++] = (struct rebinding){"pthread_sigmask", pthread_sigmask};
    create = dlsym(handle, "thrd_create");
    if (is_in_libc(create) && (index = stand_in_for(c11_creators, create)) >= 0)
        list[count++] = (struct rebinding){"thrd_create", c11_stand_ins[index]};
    rebinding_apply(handle, load_count, list, count);
}

/* dlsym tells what a library is bound to only if its own scope comes first. Threads that
 * constructors have started are running by now. */
static void *take_in_library(void *handle, unsigned long long load_count, bool has_own_scope) {
    if (handle == NULL || rebinding_load_count() == load_count)
        return handle;
    int saved_errno = errno;
    if (has_own_scope)
        rebind(handle, load_count);
    dlerror();
    agent_stack_call_or_borrow(look_for_threads, NULL);
    errno = saved_errno;
    return handle;
}

/* The loader searches the paths of its caller, whom it knows by the return address. So unless that
 * makes no difference, these must end in a tail call. */
static bool may_stay_on_stack(const char *path) {
    return agent_tracks_process() && rebinding_path_is_same_for_all(path);
}

EXPORT void *dlopen(const char *path, int flags) {
    if ((flags & RTLD_DEEPBIND) == 0 || !may_stay_on_stack(path))
        return NEXT(dlopen)(path, flags);
    unsigned long long load_count = rebinding_load_count();
    return take_in_library(NEXT(dlopen)(path, flags), load_count, true);
}

EXPORT void *dlmopen(Lmid_t space, const char *path, int flags) {
    if ((space == LM_ID_BASE && (flags & RTLD_DEEPBIND) == 0) || !may_stay_on_stack(path))
        return NEXT(dlmopen)(space, path, flags);
    unsigned long long load_count = rebinding_load_count();
    return take_in_library(NEXT(dlmopen)(space, path, flags), load_count,
                           space == LM_ID_NEWLM || (flags & RTLD_DEEPBIND) != 0);
}
#endif
