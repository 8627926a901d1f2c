/* One library is loaded with RTLD_DEEPBIND, and again with dlmopen. Its threads sleep outside any
 * wrapper, keep errno and a key of their own libc, and many leave by pthread_exit. */
#include "timers.h"

#include <poll.h>

enum { BRIEF_THREADS = 100 };

#ifdef PLUGIN
static void *work_and_sleep(void *key) {
    sigset_t all, seen;
    sigfillset(&all);
    MUST(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    MUST(pthread_setspecific(*(pthread_key_t *)key, &all) == 0);
    for (int i = 0; i < 10; i++) {
        errno = EDOM;
        spin_marker(5 * MS);
        CHECK(errno == EDOM, "errno became %d", errno);
        MUST(usleep(2 * MS) == 0 && poll(NULL, 0, 2) == 0);
    }
    MUST(pthread_getspecific(*(pthread_key_t *)key) == &all);
    MUST(pthread_sigmask(SIG_BLOCK, NULL, &seen) == 0 && sigismember(&seen, SIGURG));
    MUST(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0);
    return key;
}

static void *vanish(void *result) {
    spin_marker(200);
    pthread_exit(result);
}

void plugin_run(void) {
    pthread_key_t key;
    MUST(pthread_key_create(&key, NULL) == 0);
    pthread_t threads[] = {start_thread(work_and_sleep, &key), start_thread(work_and_sleep, &key)};
    for (int i = 0; i < COUNT(threads); i++)
        MUST(join_thread(threads[i]) == &key);
    for (int i = 0; i < BRIEF_THREADS; i++)
        MUST(join_thread(start_thread(vanish, &key)) == &key);
}
#else
static void run_in(void *plugin) {
    CHECK(plugin != NULL, "loading: %s", dlerror());
    MUST(dlerror() == NULL);
    ((void (*)(void))find_symbol(plugin, "plugin_run"))();
    int left = count_timers_and_events();
    CHECK(left < BRIEF_THREADS, "ended threads have left %d timers and events", left);
}

int main(void) {
    MUST(dlopen("/no/such/library.so", RTLD_NOW | RTLD_DEEPBIND) == NULL && dlerror() != NULL);
    run_in(dlopen(own_path(".plugin.so"), RTLD_LAZY | RTLD_DEEPBIND));
    run_in(dlmopen(LM_ID_NEWLM, own_path(".plugin.so"), RTLD_NOW));
    /* $ORIGIN is that of the loader's caller. */
    MUST(dlopen("$ORIGIN/isolated_threads.plugin.so", RTLD_NOW | RTLD_DEEPBIND) != NULL);
    return pass();
}
#endif
