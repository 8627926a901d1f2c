/* The plugin wraps pthread_create as a sanitizer does, and works in the new thread before it calls
 * the routine. The program has a helper thread of libc's too, so that the agent looks around. */
#include "tests/hosts/notifications.h"

#ifdef PLUGIN
static void *(*hosts_routine)(void *);

static void *prepare(void *argument) {
    spin_marker(150 * MS);
    return hosts_routine(argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                   void *argument) {
    __typeof__(&pthread_create) create = dlsym(RTLD_NEXT, "pthread_create");
    hosts_routine = routine;
    return create(thread, attributes, prepare, argument);
}
#else
static void ignore(union sigval unused) {
    (void)unused;
}

static void *work(void *unused) {
    spin_marker(50 * MS);
    return unused;
}

int main(void) {
    notify_by_timer(in_new_thread(ignore, NULL));
    pthread_t thread = start_thread(work, NULL);
    spin_marker(150 * MS);
    join_thread(thread);
    printf("%ld\n", (long)clock_us(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
#endif
