/* Lets a program steer xagent from inside, and label its samples.
 *
 * There is nothing to link. Without the agent preloaded, each call does nothing and returns 0.
 * (Before glibc 2.34, link with -ldl.) The first call in each source file looks the agent up, and
 * is not async-signal-safe; later ones are, but a handler must not change labels. */
#ifndef XAGENT_H
#define XAGENT_H

#include <dlfcn.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the agent exports, as `xagent_interface_1`. Use the functions below. */
struct xagent_interface {
    int (*start)(void);
    int (*stop)(void);
    int (*flush)(void);
    int (*set_label)(const char *key, const char *value);
    int (*clear_labels)(void);
};

static __inline__ const struct xagent_interface *xagent_find_interface(void) {
    static const struct xagent_interface *interface;
    static int has_looked;
    if (!__atomic_load_n(&has_looked, __ATOMIC_ACQUIRE)) {
        /* NULL is RTLD_DEFAULT, which only _GNU_SOURCE declares. */
        void *found = dlsym(NULL, "xagent_interface_1");
        if (found == NULL)
            dlerror();
        __atomic_store_n(&interface, (const struct xagent_interface *)found, __ATOMIC_RELAXED);
        __atomic_store_n(&has_looked, 1, __ATOMIC_RELEASE);
    }
    return __atomic_load_n(&interface, __ATOMIC_RELAXED);
}

/* Start and stop sampling in all threads of this process, and in children that it starts later.
 * Stopping writes all that was sampled. Each returns 1 if the agent is recording this process. */
static __inline__ int xagent_start(void) {
    const struct xagent_interface *interface = xagent_find_interface();
    return interface != NULL && interface->start();
}

static __inline__ int xagent_stop(void) {
    const struct xagent_interface *interface = xagent_find_interface();
    return interface != NULL && interface->stop();
}

/* Writes every thread's samples to the recording now. */
static __inline__ int xagent_flush(void) {
    const struct xagent_interface *interface = xagent_find_interface();
    return interface != NULL && interface->flush();
}

/* Labels the calling thread's samples from now on. The strings are copied; there is no system call
 * and no allocation. A NULL or empty value removes the key. New threads start with no labels.
 * A thread has room for 16 labels and 512 bytes: for more, this returns 0. */
static __inline__ int xagent_set_label(const char *key, const char *value) {
    const struct xagent_interface *interface = xagent_find_interface();
    return interface != NULL && interface->set_label(key, value);
}

static __inline__ int xagent_clear_labels(void) {
    const struct xagent_interface *interface = xagent_find_interface();
    return interface != NULL && interface->clear_labels();
}

#ifdef __cplusplus
}
#endif

#endif
