/* Says why allocations or locks may be missing from the profile. Runs at start-up; not signal-safe.
 */
#include <dlfcn.h>
#include <sys/auxv.h>

#include "agent/base/notes.h"
#include "agent/heap_calls.h"
#include "agent/runtimes/runtime.h"
#include "agent/shared/hooks_library.h"

void heap_hooks_check(void);
void lock_hooks_check(void);

/* It is tried, as its address proves nothing: it may be a stub in the program, or a wrapper. */
static bool reaches_hook(void *(*host_malloc)(size_t)) {
    void (*host_free)(void *) = dlsym(RTLD_DEFAULT, "free");
    struct heap_mark mark = heap_mark();
    host_free(host_malloc(1));
    return heap_saw_call_since(mark);
}

static void check_malloc(void) {
    void *host_malloc = dlsym(RTLD_DEFAULT, "malloc");
    Dl_info owner;
    Dl_info program;
    if (reaches_hook(host_malloc) || dladdr(host_malloc, &owner) == 0)
        return;
    if (dladdr((void *)getauxval(AT_PHDR), &program) == 0 || program.dli_fbase != owner.dli_fbase)
        NOTE_WARNING("Calls of malloc cannot be seen: ", owner.dli_fname,
                     " is loaded first and takes them. Put " HOOKS_LIBRARY_NAME
                     " first in LD_PRELOAD.");
    else if (dlsym(RTLD_DEFAULT, HOOKS_SANITIZER_SYMBOL) != NULL)
        NOTE_WARNING(HOOKS_MISS_SANITIZER);
    else
        NOTE_WARNING(HOOKS_MISS_OWN_MALLOC);
}

void heap_hooks_check(void) {
    check_malloc();
    if (runtime_at(getauxval(AT_ENTRY)) == &runtime_go)
        NOTE_WARNING(HOOKS_MISS_GO);
    if (dlsym(RTLD_DEFAULT, HOOKS_JAVA_SYMBOL) != NULL ||
        dlsym(RTLD_DEFAULT, HOOKS_JVM_SYMBOL) != NULL)
        NOTE_WARNING(HOOKS_MISS_JAVA);
    dlerror(); /* it allocates, and later that would be sampled */
}

void lock_hooks_check(void) {
    if (runtime_at(getauxval(AT_ENTRY)) == &runtime_go)
        NOTE_WARNING("Go's locks cannot be seen: only those of C code are recorded. For Go's, use "
                     "the mutex profile of runtime/pprof.");
    if (dlsym(RTLD_DEFAULT, HOOKS_JAVA_SYMBOL) != NULL ||
        dlsym(RTLD_DEFAULT, HOOKS_JVM_SYMBOL) != NULL)
        NOTE_WARNING("Java's locks cannot be seen: only those of native code are recorded. For "
                     "Java's, use Flight Recorder.");
    dlerror();
}
